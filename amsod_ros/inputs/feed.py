"""One camera's recent frames, its rate, and how its clock stands to the reference camera's."""

import math
from collections import deque
from statistics import median, median_low

from amsod_ros.inputs.frames import Frame

HISTORY = 9
# Taken for a camera's period until it has sent two frames.
ASSUMED_PERIOD = 1 / 30
LEAST_FRAMES, MOST_FRAMES = 2, 128
MOST_BYTES = 512 << 20
# This many measurements in a row decide whether stamps can be trusted.
CONVINCING = 3
TRUST_AGAIN_BELOW = 0.8
WARN_ABOVE_PERIODS, CALM_BELOW_PERIODS = 2.0, 1.5
# A stamp that is this far in the future is not a matter of jitter, or of a simulator's coarse clock.
FUTURE_SECONDS = 0.1


def believable_lag(max_lag: float, *ages: float) -> float:
    """The largest offset between two cameras that a late delivery can explain, given how old their frames arrive.

    No frame arrives before it is taken. So if one camera's do, while the other's are fresh, their clocks differ.
    """
    early, late = sorted(ages)
    return min(max_lag, FUTURE_SECONDS) if late >= 0 and -early > max(FUTURE_SECONDS, 2 * late) else max_lag


class Feed:
    def __init__(self) -> None:
        self.frames: deque[Frame] = deque()
        self.last: Frame | None = None
        self.offset = 0.0  # How far its stamps run behind the reference's, on arrival.
        self.off_clock = False  # The offset is worth a warning.
        self.distrusted = False  # The offset is too large to be a late delivery.
        self._repeats = 0
        self._before: tuple[float, float] | None = None
        self._stamp_steps: deque[float] = deque(maxlen=HISTORY)
        self._arrival_steps: deque[float] = deque(maxlen=HISTORY)
        self._offsets: deque[float] = deque(maxlen=HISTORY)
        self._lags: deque[float] = deque(maxlen=HISTORY)
        self._ages: deque[float] = deque(maxlen=HISTORY)

    @property
    def measured(self) -> bool:
        return bool(self._arrival_steps)

    @property
    def stamp_period(self) -> float:
        return median_low(self._stamp_steps) if self._stamp_steps else self.arrival_period

    @property
    def arrival_period(self) -> float:
        """Differs from the stamps' period in a simulator, or in a bag played at another speed."""
        return max(median_low(self._arrival_steps), 1e-3) if self._arrival_steps else ASSUMED_PERIOD

    @property
    def unstamped(self) -> bool:
        """Its stamps stand still: all zero, or on simulated time with no clock."""
        return self._repeats >= 2 or (self.last is not None and self._repeats == 1 and not self._stamp_steps)

    @property
    def lag(self) -> float:
        """The usual offset, counting only measurements that a late delivery could explain."""
        return median(self._lags) if self._lags else 0.0

    @property
    def least_lag(self) -> float:
        return min(self._lags, default=0.0)

    @property
    def jitter(self) -> float:
        return max(self._lags) - self.lag if self._lags else 0.0

    @property
    def age(self) -> float:
        """Of its frames on arrival. The least of the last few, since a busy node takes some of them late."""
        return min(self._ages, default=math.nan)

    def add(self, frame: Frame) -> None:
        if before := self._before:
            self._arrival_steps.append(frame.arrival - before[0])
            self._repeats = self._repeats + 1 if frame.stamp == before[1] else 0
            if frame.stamp > before[1]:
                self._stamp_steps.append(frame.stamp - before[1])
            elif frame.stamp < before[1]:
                self._ages.clear()
        self._ages.append(frame.age)
        self.last, self._before = frame, (frame.arrival, frame.stamp)
        self.frames.append(frame)
        while len(self.frames) > min(MOST_FRAMES, max(LEAST_FRAMES, MOST_BYTES // frame.picture.nbytes)):
            self.frames.popleft()

    def forget_before(self, arrival: float) -> None:
        """Drop old frames, but never the newest two."""
        while len(self.frames) > LEAST_FRAMES and self.frames[0].arrival < arrival:
            self.frames.popleft()

    def stop(self, *, listening: bool) -> None:
        """Drop its frames. While we listen, the gap counts towards its period, since it may just be slow."""
        self.frames.clear()
        self.last, self._before = None, self._before if listening else None

    def clock_at(self, arrival: float) -> float | None:
        """What this camera would stamp a frame arriving then; None if it has not been heard lately."""
        if not self.last or arrival - self.last.arrival > 2 * self.arrival_period + 0.02:
            return None
        return self.last.stamp + (arrival - self.last.arrival) * self.stamp_period / self.arrival_period

    def measure(self, offset: float, max_lag: float, *, may_distrust: bool) -> None:
        self._offsets.append(offset)
        if abs(offset) <= max_lag:
            self._lags.append(offset)
        recent = list(self._offsets)[-CONVINCING:]
        if len(recent) < CONVINCING:
            return
        self.offset = median(self._offsets)
        if may_distrust and min(map(abs, recent)) > max_lag:
            self.distrusted, self.offset = True, median(recent)
        elif max(map(abs, recent)) < TRUST_AGAIN_BELOW * max_lag:
            self.distrusted = False
        periods = abs(self.offset) / self.stamp_period
        self.off_clock = periods > (CALM_BELOW_PERIODS if self.off_clock else WARN_ABOVE_PERIODS)

    def forget_clock(self) -> None:
        """For a change of reference, since offsets are measured against it."""
        self._offsets.clear()
        self._lags.clear()
        self.offset, self.off_clock, self.distrusted = 0.0, False, False
