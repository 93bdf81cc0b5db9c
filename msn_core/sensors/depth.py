"""Depth pictures: uint16 millimetres, float metres, or uint8 with near = bright."""

import cv2
import numpy as np

from msn_core.errors import InputError
from msn_core.sensors.colour import is_grey
from msn_core.sensors.view import Array, View, fill_holes, shrink

# The least range that is stretched to full contrast, so that a flat wall does not become noise.
LEAST_RELATIVE_SPAN = 0.15
LEAST_GREY_SPAN = 32
# A hole counts as unseen where less than this share of its neighbourhood was measured.
LEAST_MEASURED = 0.1
RELIEF_GAIN = 5


def to_metres(depth: Array) -> Array:
    """Metric depth as float32 metres, with 0 for each hole."""
    if depth.dtype.kind == "f":
        return np.where((depth > 1e-3) & (depth < 1e6), depth, 0).astype(np.float32, copy=False)
    return np.multiply(depth, (depth > 0) & (depth != 65535), dtype=np.float32) * np.float32(1e-3)


def single_channel(depth: Array) -> Array:
    if depth.ndim == 3 and not is_grey(depth):
        raise InputError("the depth picture is in colour; give the raw depth (on a RealSense, colorizer.enable:=false)")
    return depth if depth.ndim == 2 else depth[..., 0]


def prepare_depth(depth: Array, side: int) -> View:
    """Nearness (inverse depth, stretched) in two channels and its local relief in the third.

    Small holes are filled from around them. Large ones are filled too, but count as unseen.
    """
    depth = single_channel(depth)
    if depth.dtype == np.uint8:
        nearness = shrink(depth, side).astype(np.float32)
        return View(_to_pixels(nearness, nearness[::3, ::3], LEAST_GREY_SPAN))
    # Nearest sampling, because interpolation would blend holes into real distances.
    metres = to_metres(cv2.resize(depth, (2 * side, 2 * side), interpolation=cv2.INTER_NEAREST))
    valid = (metres > 0).astype(np.float32)
    total, measured = shrink(valid / np.maximum(metres, 1e-3), side), shrink(valid, side)
    nearness = fill_holes(total, measured)
    sample = nearness[::3, ::3][measured[::3, ::3] > 0]
    if not sample.size:
        return View(np.zeros((side, side, 3), np.uint8), np.zeros((side, side), np.float32))
    reach = side // 16 | 1
    coverage = np.minimum(cv2.blur(measured, (reach, reach)) / LEAST_MEASURED, 1).clip(min=0)
    pixels = _to_pixels(nearness, sample, LEAST_RELATIVE_SPAN * float(sample.mean()))
    return View(pixels, None if coverage.min() == 1 else coverage)


def _to_pixels(nearness: Array, sample: Array, least_span: float) -> Array:
    ordered = np.sort(sample, axis=None)
    low, high = float(ordered[ordered.size // 200]), float(ordered[-1 - ordered.size // 200])
    level = (nearness - (low + high) / 2) * (230 / max(high - low, least_span)) + 128
    reach = nearness.shape[0] // 8 | 1
    # An object on a floor differs little from it in distance, but stands out of its slope.
    relief = (level - cv2.blur(level, (reach, reach))) * RELIEF_GAIN + 128
    return cv2.merge([level, level, relief]).clip(0, 255).astype(np.uint8)
