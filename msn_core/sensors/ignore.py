"""Masks that hide the robot's own body."""

import cv2
import numpy as np

from msn_core.errors import InputError
from msn_core.sensors.view import Array, View, fill_holes

_SIDE = 448


class IgnoreMask:
    """Made from an H x W picture, of any size, that is true or white where a camera sees the robot itself."""

    def __init__(self, picture: Array) -> None:
        ignored = (picture > picture.max() / 2).astype(np.float32)
        self._ignored = cv2.resize(ignored, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
        self._kept: dict[int, Array] = {}
        if self._ignored.min() > 0:
            raise InputError("the ignore mask hides the whole picture; white is what is ignored")

    def kept(self, side: int) -> Array:
        """1 on a square grid, and 0 in each cell that the white touches."""
        if side not in self._kept:
            ignored = cv2.resize(self._ignored, (side, side), interpolation=cv2.INTER_AREA)
            self._kept[side] = (ignored == 0).astype(np.float32)
        return self._kept[side]


def hide(view: View, kept: Array) -> View:
    """Paint over what is not kept, so that it cannot draw attention from the rest, and mark it unseen."""
    channels = [fill_holes(channel * kept, kept) for channel in cv2.split(view.pixels)]
    return View(cv2.merge(channels).round().astype(np.uint8), kept if view.coverage is None else kept * view.coverage)
