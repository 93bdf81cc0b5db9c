"""The `nearest` policy: one set for each frame of the reference, which no other camera can hold up for long."""

import math
from collections.abc import Callable, Mapping
from operator import attrgetter

from amsod_ros.inputs.feed import Feed
from amsod_ros.inputs.frames import Frame
from msn_core.modalities import Subset

SLOWER_ABOVE = 1.25
OLDEST_IN_PERIODS = 1.5
LEAST_JITTER = 0.008


def by_arrival(feed: Feed, reference: Feed) -> bool:
    return feed.distrusted or feed.unstamped or reference.unstamped


class NearestPolicy:
    def __init__(self, feeds: Mapping[str, Feed], max_lag: float) -> None:
        self._feeds, self._max_lag = feeds, max_lag
        self._done = -1  # The serial of the last reference frame that was matched.
        self.deadline = math.inf

    def restart(self) -> None:
        """It keeps no frames of its own, so a jump in time needs nothing more."""

    def match(self, cameras: Subset, now: float) -> list[dict[str, Frame]]:
        reference = self._feeds[cameras[0]]
        sets = []
        self.deadline = math.inf
        for frame in [frame for frame in reference.frames if frame.serial > self._done]:
            partners = {name: self._partner(frame, reference, self._feeds[name]) for name in cameras[1:]}
            wait_until = max((until for _, until in partners.values()), default=-math.inf)
            if now < wait_until:
                self.deadline = wait_until
                break
            self._done = frame.serial
            sets.append({frame.camera: frame} | {name: found for name, (found, _) in partners.items() if found})
        self._forget_passed(reference)
        return sets

    def _forget_passed(self, reference: Feed) -> None:
        """Drop the frames that no set to come can use, so that only an early camera's wait for a late one."""
        waiting = next((frame for frame in reference.frames if frame.serial > self._done), reference.last)
        if waiting is None:
            return
        for feed in self._feeds.values():
            time = attrgetter("arrival" if by_arrival(feed, reference) else "stamp")
            # A frame further back than max_lag may be from after a jump that the reference has yet to make.
            while len(feed.frames) > 1 and 0 <= time(waiting) - time(feed.frames[1]) <= self._max_lag:
                feed.frames.popleft()

    def _partner(self, frame: Frame, reference: Feed, feed: Feed) -> tuple[Frame | None, float]:
        """A camera's best frame for `frame`, and until when a better one is worth waiting for."""
        arrival = by_arrival(feed, reference)
        time: Callable[[Frame], float] = attrgetter("arrival" if arrival else "stamp")
        own, other = ((s.arrival_period if arrival else s.stamp_period) for s in (feed, reference))
        lag, jitter = (0.0, 0.0) if arrival or not feed.measured else (max(feed.lag, 0.0), feed.jitter)
        best = min(reversed(feed.frames), key=lambda found: abs(time(found) - time(frame)), default=None)
        if best is None:
            return None, -math.inf
        ahead = time(best) - time(frame)
        if own > SLOWER_ABOVE * other:
            return (best if -(OLDEST_IN_PERIODS * own + lag) <= ahead <= own else None), -math.inf
        found = best if abs(ahead) <= max(own, other) / 2 + 1e-6 else None
        if abs(ahead) <= own / 2 + 1e-6 or time(feed.frames[-1]) > time(frame):
            return found, -math.inf
        # Its frames are stamped at this phase of the reference's, and come `lag` later than the reference's would.
        phase = (time(feed.frames[-1]) - time(frame) + own / 2) % own - own / 2
        wait = (lag + max(phase, 0) + jitter) * (1 if arrival else reference.arrival_period / other)
        wait += max(LEAST_JITTER, reference.arrival_period / 2)
        return found, frame.arrival + min(wait, max(self._max_lag, lag) + own)
