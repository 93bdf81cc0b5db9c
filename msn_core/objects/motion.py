"""How the picture moved since the last frame."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache, reduce
from typing import NamedTuple

import cv2
import numpy as np

from msn_core.sensors.registration import grid
from msn_core.sensors.view import Array

SIDE = 96
# A cut is where this share of the picture still differs by this many levels after it has been moved.
CUT_SHARE = 0.3
CUT_LEVELS = 24
# A picture whose levels have a smaller standard deviation, as colour has at night, shows no motion.
BLANK_LEVELS = 4
PATCH = np.ones((3, 3), np.uint8)


class Change(NamedTuple):
    """One camera's last two frames, as RGB pictures of SIDE x SIDE."""

    now: Array
    last: Array

    def error(self, cells: Array) -> Array:
        return reduce(cv2.max, cv2.split(cv2.absdiff(self.now, move(self.last, cells))))


def guide(changes: Sequence[Change]) -> Change:
    """The first camera that shows anything."""
    return next((change for change in changes if cv2.meanStdDev(change.now)[1].max() > BLANK_LEVELS), changes[0])


@dataclass(frozen=True, eq=False)
class Motion:
    """For each cell of a square grid over this frame, where it was in the last.

    Attributes:
        places: As (x, y) fractions of the picture.
        error: How many levels the last frame differs by there in any camera, or None if that cannot be told.
    """

    places: Array
    error: Array | None = None
    _cells: dict[int, Array] = field(default_factory=dict)

    @classmethod
    def none(cls) -> "Motion":
        return cls(grid(SIDE).reshape(SIDE, SIDE, 2))

    def cells(self, side: int) -> Array:
        """The places as a map for `cv2.remap`, between two grids of this side."""
        if side not in self._cells:
            # Resizing the places themselves would squeeze the outermost cells.
            self._cells[side] = cv2.resize(self._shifts * np.float32(side), (side, side)) + _indices(side)
        return self._cells[side]

    def usual_shift(self) -> Array:
        """How far most of the picture has moved."""
        shifts = self._shifts[4::8, 4::8].reshape(-1, 2)
        return -np.sort(shifts, 0)[len(shifts) // 2]

    @property
    def _shifts(self) -> Array:
        return self.places - grid(len(self.places)).reshape(self.places.shape)


@lru_cache(maxsize=4)
def _indices(side: int) -> Array:
    return cv2.merge(np.meshgrid(*[np.arange(side, dtype=np.float32)] * 2))


def move(
    picture: Array, cells: Array, interpolation: int = cv2.INTER_LINEAR, border: int = cv2.BORDER_REPLICATE
) -> Array:
    return cv2.remap(picture, cells, None, interpolation, borderMode=border)  # type: ignore[call-overload]


class Flow:
    def __init__(self) -> None:
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._flow.setFinestScale(0)
        self._flow.setPatchStride(4)
        self._flow.setGradientDescentIterations(6)

    def __call__(self, changes: Sequence[Change], expected: Motion | None = None) -> Motion | None:
        """The motion between two frames, or None at a cut.

        `expected` is what is known without looking, as from the camera's own motion.
        """
        known, followed = None if expected is None else expected.cells(SIDE), guide(changes)
        greys = [cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) for picture in followed]
        cells = self._flow.calc(greys[0], greys[1] if known is None else move(greys[1], known), None) + _indices(SIDE)  # type: ignore[call-overload]
        if known is not None:
            cells += move(known - _indices(SIDE), cells)
        error = followed.error(cells)
        if np.count_nonzero(error > CUT_LEVELS) > CUT_SHARE * error.size:
            return None
        for change in changes:
            if change is not followed:  # Its edges never quite line up with the flow, so only patches count.
                error = cv2.max(error, cv2.morphologyEx(change.error(cells), cv2.MORPH_OPEN, PATCH))
        return Motion((cells + np.float32(0.5)) / np.float32(SIDE), error)


def belies(changes: Sequence[Change], expected: Motion) -> bool:
    """Whether the picture stood still while the pose jumped, as it does when a robot finds out where it is."""
    now, last = guide(changes)
    return 2 * cv2.norm(now, last, cv2.NORM_L1) < cv2.norm(now, move(last, expected.cells(SIDE)), cv2.NORM_L1)
