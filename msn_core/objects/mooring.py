"""Holds an object's position still while only its outline changes.

Where the network marks now more and now less of a thing, the middle of what is marked wanders though the thing stands
still. So the position is tied to the middle with as much slack as the object's width has lately varied. An object with
a steady outline has no slack, and its position is its middle, also while it moves.
"""

import math

import numpy as np

from msn_core.sensors.view import Array

MEMORY_SECONDS = 1.0
SLACK = 2.0  # Times the width's standard deviation.
MOST_SLACK = 0.5  # Times the width.


class Mooring:
    def __init__(self) -> None:
        self._place: Array | None = None
        self._width = self._variance = 0.0

    def __call__(self, middle: Array, width: float, seconds: float) -> Array:
        """The position, `seconds` after the last. Lengths are in metres."""
        kept = 0.0 if self._place is None else math.exp(-seconds / MEMORY_SECONDS)
        change = width - self._width
        self._width, self._variance = width - kept * change, kept * (self._variance + (1 - kept) * change**2)
        slack = min(SLACK * max(math.sqrt(self._variance), kept * abs(change)), MOST_SLACK * width)
        offset = np.zeros(3) if self._place is None else self._place - middle
        self._place = middle + offset * min(1, slack / max(float(np.linalg.norm(offset)), 1e-9))
        return self._place
