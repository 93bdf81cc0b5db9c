"""The `message_filters` policy: ROS's ApproximateTimeSynchronizer over the cameras in use."""

import importlib
import math
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

from amsod_ros.config.settings import load_message_filters
from amsod_ros.inputs.feed import Feed
from amsod_ros.inputs.frames import Frame
from amsod_ros.inputs.nearest import by_arrival
from msn_core.modalities import Subset

# Under one period, so that a lost frame cannot leave every later pair a frame apart.
SLOP_IN_PERIODS = 0.75


class ApproximatePolicy:
    deadline = math.inf

    def __init__(self, feeds: Mapping[str, Feed], slop: float, queue_size: int) -> None:
        self._filters = load_message_filters()
        self._time = importlib.import_module("rclpy.time").Time
        self._feeds, self._slop, self._queue_size = feeds, slop, queue_size
        self._fed = -1  # The serial of the last frame given to a synchronizer.
        self._sets: list[dict[str, Frame]] = []
        self.restart()

    def restart(self) -> None:
        """The synchronizer drops its lowest stamps first, so it never recovers from a jump back by itself."""
        self._built: tuple[object, float] = (None, 0.0)
        self._inputs: dict[str, Any] = {}

    def match(self, cameras: Subset, now: float) -> list[dict[str, Frame]]:
        feeds = [self._feeds[name] for name in cameras]
        reference = feeds[0]
        arrival = any(by_arrival(feed, reference) for feed in feeds[1:])
        slop = self._slop or SLOP_IN_PERIODS * min(s.arrival_period if arrival else s.stamp_period for s in feeds)
        if self._built[0] != (cameras, arrival) or not 0.8 < self._built[1] / slop < 1.25:
            self._build(cameras, slop)
            self._built = (cameras, arrival), slop
        fresh = (frame for feed in feeds for frame in feed.frames if frame.serial > self._fed)
        for frame in sorted(fresh, key=lambda frame: frame.serial):
            self._fed = frame.serial
            stamp = self._time(seconds=min(max(frame.arrival if arrival else frame.stamp, 0), 2**31 - 1)).to_msg()
            self._inputs[frame.camera].signalMessage(SimpleNamespace(header=SimpleNamespace(stamp=stamp), frame=frame))
        sets, self._sets = self._sets, []
        return sets

    def _build(self, cameras: Subset, slop: float) -> None:
        self._inputs = {name: self._filters.SimpleFilter() for name in cameras}
        # Only these three arguments keep their place across distros.
        synchronizer = self._filters.ApproximateTimeSynchronizer(list(self._inputs.values()), self._queue_size, slop)
        # The callback only collects, because one that raised would keep the synchronizer's lock.
        synchronizer.registerCallback(lambda *found: self._sets.append({m.frame.camera: m.frame for m in found}))
