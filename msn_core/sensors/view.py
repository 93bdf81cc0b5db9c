"""A camera's picture as the network takes it."""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# A hole counts as unseen where less than this share of its neighbourhood was measured.
LEAST_MEASURED = 0.1


class View(NamedTuple):
    pixels: Array  # side x side x 3, uint8
    coverage: Array | None = None  # side x side, float32, from 0 (unseen) to 1; None where all is seen


def shrink(picture: Array, side: int) -> Array:
    """Resize to a square, in a time that does not grow with the picture.

    OpenCV's area filter is slow at uneven ratios, so sample at twice the size and average 2 x 2.
    """
    if max(picture.shape[:2]) > 1.5 * side:
        twice = picture if picture.shape[:2] == (2 * side, 2 * side) else cv2.resize(picture, (2 * side, 2 * side))
        return cv2.resize(twice, (side, side), interpolation=cv2.INTER_AREA)
    return cv2.resize(picture, (side, side))


def sample_of(picture: Array, side: int = 48) -> Array:
    """About `side` x `side` of a picture's pixels, unblended."""
    return picture[:: max(1, picture.shape[0] // side), :: max(1, picture.shape[1] // side)]


def coverage_of(measured: Array) -> Array | None:
    """A view's coverage, given the share of each cell that was measured. Small holes count as seen."""
    reach = len(measured) // 16 | 1
    coverage = cv2.blur(measured, (reach, reach))
    return None if coverage.min() >= LEAST_MEASURED else np.minimum(coverage / LEAST_MEASURED, 1).clip(min=0)


def fill_holes(total: Array, measured: Array) -> Array:
    """The mean `total / measured`, taken from ever coarser pictures where nothing was measured."""
    mean = total / np.maximum(measured, np.float32(1e-9))
    side = total.shape[0]
    if side == 1 or measured.min() > 0:
        return mean
    coarse = fill_holes(shrink(total, side // 2), shrink(measured, side // 2))
    return cv2.copyTo(mean, (measured > 0).view(np.uint8), cv2.resize(coarse, (side, side)))


def warp(view: View, positions: Array) -> View:
    """Resample a view. `positions` holds, for each new pixel, the (x, y) in `view` that it shows."""
    side = view.pixels.shape[0]
    pixels = cv2.remap(view.pixels, positions, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
    coverage = cv2.inRange(positions, (-1.0, -1.0), (float(side), float(side))).astype(np.float32) / 255  # type: ignore[call-overload]
    if view.coverage is not None:
        coverage *= cv2.remap(view.coverage, positions, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
    return View(pixels, None if coverage.min() == 1 else coverage)
