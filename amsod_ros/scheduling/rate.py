"""Limiting and measuring rates."""

import math
from collections import deque


class RateLimit:
    def __init__(self) -> None:
        self._due = -math.inf

    def allows(self, now: float, per_second: float) -> bool:
        """Whether to let an event through. A rate of 0 is no limit."""
        if not per_second:
            return True
        period = 1 / per_second
        self._due = min(self._due, now + period)
        if now < self._due - period / 10:
            return False
        # Count from when it was due, so that events between ticks still average out at the limit.
        self._due = (self._due if now - self._due < period else now) + period
        return True


class Meter:
    """Events of the last few seconds, each with a value. One thread may add while another reads."""

    def __init__(self, seconds: float = 3.0) -> None:
        self._seconds = seconds
        self._events: deque[tuple[float, float]] = deque(maxlen=1024)

    def add(self, now: float, value: float = 0.0) -> None:
        self._events.append((now, value))

    def rate(self, now: float) -> float:
        times = [when for when, _ in self._recent(now)[-16:]]  # Few enough to follow a switch of cameras.
        return (len(times) - 1) / (times[-1] - times[0]) if times and times[-1] > times[0] else 0.0

    def percentile(self, now: float, percent: float) -> float:
        values = sorted(value for _, value in self._recent(now))  # NumPy's would hold up the worker ten times as long.
        return values[round((len(values) - 1) * percent / 100)] if values else math.nan

    def _recent(self, now: float) -> list[tuple[float, float]]:
        return [event for event in self._events.copy() if event[0] > now - self._seconds]
