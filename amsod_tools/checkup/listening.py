"""Listens to every image topic."""

import math
import time
from dataclasses import dataclass, field
from functools import partial
from statistics import median
from typing import Any

import rclpy
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo

from amsod_ros.conditions import Condition, Finding
from amsod_ros.config.settings import base_topic
from amsod_ros.inputs.camera_info import decode_lens, info_topic
from amsod_ros.inputs.decode import came_lossy, decode_message, stamp_seconds
from amsod_ros.inputs.findings import Mounting
from amsod_ros.inputs.frames import Frame
from amsod_ros.inputs.guess import Sighting
from amsod_ros.inputs.subscriptions import MatchedSubscription, image_topics
from msn_core import InputError, Lens, Placement
from msn_core.modalities import USUAL_KINDS

# DDS announces itself every 3 s, so a missed announcement hides a camera for that long.
DISCOVERY_SECONDS = 8.0


@dataclass
class Heard:
    """What came on one topic."""

    topic: str
    qos: str = ""
    last: Any = None
    info: Any = None
    times: list[tuple[float, float]] = field(default_factory=list)  # Arrival and stamp.

    @property
    def rate(self) -> float:
        return (len(self.times) - 1) / (self.times[-1][0] - self.times[0][0]) if len(self.times) > 1 else 0.0

    @property
    def offset(self) -> float:
        """How far its stamps are behind this machine's clock."""
        return median(arrival - stamp for arrival, stamp in self.times) if self.times else math.nan

    @property
    def frame_id(self) -> str:
        return self.last.header.frame_id if self.last else ""

    @property
    def lens(self) -> Lens | None:
        return self._calibration[0]

    @property
    def _calibration(self) -> tuple[Lens | None, str]:
        """Its lens, or why there is none."""
        try:
            return decode_lens(self.info, self.topic) if self.info else None, ""
        except InputError as error:
            return None, str(error)

    @property
    def sighting(self) -> Sighting:
        return Sighting.of(self.topic, self.last)

    def add(self, message: Any) -> None:
        self.last = message
        self.times.append((time.time(), stamp_seconds(message.header)))

    def mounting(self, camera: str) -> Mounting:
        kind, (lens, fault) = USUAL_KINDS[camera], self._calibration
        frame = Frame(camera, decode_message(kind, self.last), 0, 0, self.last.header, came_lossy(self.last))
        return Mounting.judged(frame, kind, Placement(lens), fault)

    def fault(self, camera: str) -> Finding | None:
        if self.last is None:
            return Condition.NO_DATA.of(topic=self.topic)
        try:
            decode_message(USUAL_KINDS[camera], self.last)
        except InputError as error:
            return Condition.UNDECODABLE.of(topic=self.topic, cause=str(error))
        return None


def listen(node: Node, seconds: float) -> list[Heard]:
    """Listen for `seconds` after the last topic was discovered."""
    heard: dict[str, Heard] = {}
    subscriptions: list[MatchedSubscription] = []
    found_by = end = time.monotonic() + DISCOVERY_SECONDS
    looked_at = -math.inf
    while (now := time.monotonic()) < end:
        if now - looked_at > 0.2:
            looked_at, topics = now, image_topics(node)
            for topic, kind in topics.items():
                # Subscribing to a compressed twin would only make the driver do the compressing.
                if topic not in heard and (base_topic(topic) == topic or base_topic(topic) not in topics):
                    found = heard[topic] = Heard(topic)
                    end = min(now, found_by) + seconds
                    keep_info = partial(setattr, found, "info")
                    subscriptions.append(MatchedSubscription(node, kind, topic, found.add))
                    subscriptions.append(
                        MatchedSubscription(node, CameraInfo, info_topic(base_topic(topic)), keep_info, latched=True)
                    )
            for subscription in subscriptions:
                subscription.refresh()
                if subscription.topic in heard:
                    heard[subscription.topic].qos = "reliable" if subscription.reliable else "best effort"
        rclpy.spin_once(node, timeout_sec=0.05)
    return sorted(heard.values(), key=lambda found: found.topic)
