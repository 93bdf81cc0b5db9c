"""Depth pictures: uint16 millimetres, float metres, or uint8 of either polarity."""

from functools import lru_cache

import cv2
import numpy as np

from msn_core.errors import InputError
from msn_core.sensors.colour import is_grey
from msn_core.sensors.limits import robust_limits
from msn_core.sensors.view import Array, View, coverage_of, fill_holes, shrink

# The least range that is stretched to full contrast, so that a flat wall does not become noise.
LEAST_RELATIVE_SPAN = 0.15
LEAST_GREY_SPAN = 32
# Floats outside these are holes.
METRES = (1e-3, 1e6)
RELIEF_GAIN = 5
WILD_SPANS = 3
# Holes that reach the picture's edge fade into "beyond range" as their share of it grows between these two.
BACKGROUND_SHARES = (0.1, 0.18)
# Measurements that span this much of the picture are the camera's whole view, and what is around them is its margin.
LEAST_VIEW = 0.4
# What is beyond range is drawn at twice the farthest distance measured, and what is too near at half the nearest.
OUT_OF_RANGE = 2.0
# Sparse depth is filled on a grid of this side, across gaps of up to a tenth of the picture.
DENSE_SIDE, WIDEST_GAP = 256, 25
# A picture has depth if this share of it is measured, or the lesser one in a lidar's lines or against the sky.
LEAST_VALID, LEAST_VALID_IF_SPREAD = 0.01, 0.001
SAMPLES = 1024


def to_metres(depth: Array) -> Array:
    """Metric depth as float32 metres, with 0 for each hole."""
    if depth.dtype.kind == "f":
        return np.where((depth > METRES[0]) & (depth < METRES[1]), depth, 0).astype(np.float32, copy=False)
    return np.multiply(depth, (depth > 0) & (depth != 65535), dtype=np.float32) * np.float32(1e-3)


def rescale(depth: Array, metres: float) -> Array:
    """As float32 metres, given the metres in each unit. Holes stay holes, and infinities keep their meaning."""
    scaled: Array = np.multiply(depth, np.float32(metres), dtype=np.float32)
    scaled[depth == 65535] = 0
    return scaled


def measurements(depth: Array) -> Array:
    """A sample of the values that are no holes, however sparse those are."""
    sample = _scattered(depth)
    values = sample[_measured(sample)]
    if len(values) < 32:
        values = depth[_measured(depth)]
    return values[:: max(1, len(values) // SAMPLES)]


def has_depth(depth: Array) -> bool:
    """False for a camera that is covered, or has nothing in range."""
    if _measured(_scattered(depth)).mean() > 3 * LEAST_VALID:
        return True
    share = np.count_nonzero(valid := _measured(depth)) / depth.size
    if not LEAST_VALID_IF_SPREAD <= share < LEAST_VALID:
        return bool(share >= LEAST_VALID)
    cells = cv2.resize(valid.astype(np.float32), (12, 12), interpolation=cv2.INTER_AREA)
    return bool(np.mean(cells > 0) > 0.2 or np.isposinf(_scattered(depth)).mean() > 0.5)


def _measured(depth: Array) -> Array:
    return (depth > METRES[0]) & (depth < METRES[1]) & (depth != 65535) if depth.dtype != np.uint8 else depth > 0


def _scattered(depth: Array) -> Array:
    """Any regular sample could fall in step with sparse points."""
    return depth[_random_pixels(depth.shape)]


@lru_cache(maxsize=8)
def _random_pixels(shape: tuple[int, ...]) -> tuple[Array, ...]:
    pixels = shape[0] * shape[1]
    return np.unravel_index(np.sort(np.random.default_rng(0).integers(0, pixels, SAMPLES)), shape[:2])


def single_channel(depth: Array) -> Array:
    if depth.ndim == 3 and not is_grey(depth):
        raise InputError("the depth picture is in colour; give the raw depth (on a RealSense, colorizer.enable:=false)")
    return depth if depth.ndim == 2 else depth[..., 0]


def densify(depth: Array) -> Array:
    """Metric depth as it is or, if it holds only scattered points or lines, as metres with the gaps filled."""
    if depth.dtype == np.uint8 or not _is_sparse(depth):
        return depth
    # Averaged over whole blocks first, which is quick and loses no point.
    block = 1 / max(1, min(depth.shape) * 5 // (4 * DENSE_SIDE))
    total, measured = (
        shrink(cv2.resize(values, None, fx=block, fy=block, interpolation=cv2.INTER_AREA), DENSE_SIDE)
        for values in _inverse(depth)
    )
    seen = cv2.morphologyEx((measured > 0).view(np.uint8), cv2.MORPH_CLOSE, np.ones((WIDEST_GAP,) * 2, np.uint8))
    dense = seen / np.maximum(fill_holes(total, measured), 1e-6)
    return cv2.resize(dense, depth.shape[::-1], interpolation=cv2.INTER_NEAREST)


def _inverse(depth: Array) -> tuple[Array, Array]:
    """1 / metres and 1 for each measurement, and 0 in both for each hole."""
    unit, ends = (1.0, METRES) if depth.dtype.kind == "f" else (1000.0, (1, 65534))
    valid: Array = cv2.inRange(depth, *ends)  # type: ignore[call-overload]
    with np.errstate(all="ignore"):
        return cv2.copyTo(np.divide(unit, depth, dtype=np.float32), valid), (valid & 1).astype(np.float32)


def _is_sparse(depth: Array) -> bool:
    """Judged on bands of adjacent rows, since any regular sample could fall in step with the points."""
    if len(depth) < 3:
        return False
    bands = depth[_band_rows(len(depth))]
    valid = ((bands > 0) & (bands < 65535)).view(np.uint8)
    count, solid = np.count_nonzero(valid), 3 * np.count_nonzero(cv2.erode(valid, np.ones((3, 3), np.uint8))[1::3])
    # With no valid pixel in the bands, a lidar's lines may lie between them.
    return bool(count < 0.6 * valid.size and solid < 0.3 * count if count else not np.isinf(bands).any())


@lru_cache(maxsize=8)
def _band_rows(height: int) -> Array:
    return (np.linspace(1, height - 2, 16).astype(int)[:, None] + (-1, 0, 1)).ravel()


def prepare_depth(depth: Array, side: int) -> View:
    """Nearness (inverse depth, stretched) in two channels and its local relief in the third.

    Small holes are filled from around them. Large ones count as unseen, and are filled too unless out of range.
    """
    depth = single_channel(depth)
    if depth.dtype == np.uint8:
        grey = shrink(depth, side).astype(np.float32)
        nearness = 255 - grey if _near_is_dark(grey) else grey
        return View(_to_pixels(nearness, *_limits(nearness[::3, ::3], LEAST_GREY_SPAN), LEAST_GREY_SPAN))
    # Nearest sampling, because interpolation would blend holes into real distances.
    sampled = cv2.resize(densify(depth), (2 * side, 2 * side), interpolation=cv2.INTER_NEAREST)
    total, measured = (shrink(values, side) for values in _inverse(sampled))
    nearness = fill_holes(total, measured)
    sample = nearness[::3, ::3][measured[::3, ::3] > 0]
    if not sample.size:
        return View(np.zeros((side, side, 3), np.uint8), np.zeros((side, side), np.float32))
    ordered = np.sort(sample[::7])  # Several times quicker than np.median.
    median = float(ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2
    least_span = LEAST_RELATIVE_SPAN * min(float(sample.mean()), 1.5 * median)
    low, high = _limits(sample, least_span)
    if measured.min() == 0:
        cells = sampled[::2, ::2].copy() if sampled.dtype.kind == "f" else None
        far, near = (None if cells is None else _solid(cells == end) for end in (np.inf, -np.inf))
        if near is not None:  # REP 117: -inf is too near, and +inf beyond range. Both are measurements.
            nearness, measured = np.where(near, np.float32(high * OUT_OF_RANGE), nearness), np.maximum(measured, near)
        background = _background(measured == 0)
        if far is not None:
            background, measured = far if background is None else np.maximum(background, far), np.maximum(measured, far)
        if background is not None:
            nearness = nearness + background * (np.float32(low / OUT_OF_RANGE) - nearness)
            low -= (low - low / OUT_OF_RANGE) * float(background.max())
    return View(_to_pixels(nearness, low, high, least_span), coverage_of(measured))


def _solid(cells: Array) -> Array | None:
    """1 in the regions of `cells`, less speckle and thin shadows; None if there are none."""
    if not cells.any():
        return None
    regions = cv2.morphologyEx(cells.view(np.uint8), cv2.MORPH_OPEN, np.ones((len(cells) // 32 | 3,) * 2, np.uint8))
    return regions if regions.any() else None


def _background(holes: Array) -> Array | None:
    """How surely each cell is beyond range, from 0 to 1. Most cameras send a plain hole for the sky or a far wall."""
    least, sure = BACKGROUND_SHARES
    if np.count_nonzero(holes) < least * holes.size or (regions := _solid(holes)) is None:
        return None
    framed = cv2.copyMakeBorder(regions, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=(1,))
    cv2.floodFill(framed, None, (0, 0), (2,))  # type: ignore[call-overload]
    outer, side = framed[1:-1, 1:-1] == 2, len(holes)
    view = outer[: side * 3 // 4]  # Below this, holes are as often too near.
    left, top, width, height = cv2.boundingRect((~holes).view(np.uint8))
    if width * height > LEAST_VIEW * holes.size:
        view = view[top if top + height < side else 0 : top + height, left : left + width]
    sureness = min((np.count_nonzero(view) / holes.size - least) / (sure - least), 1)
    return outer * np.float32(sureness) if sureness > 0 else None


def _near_is_dark(grey: Array) -> bool:
    """Nearness mostly grows towards the bottom and the middle. Every term changes sign with the polarity.

    The weights were fitted on NLPR's and MM5's training pictures. The models are trained to bear its mistakes.
    """
    small = cv2.resize(grey, (64, 64), interpolation=cv2.INTER_AREA)
    small = (small - small.mean()) / (small.std() + 1e-6)
    floor_slope = np.sign(np.diff(small[40:], axis=0)).mean()
    return bool(small[48:].mean() - small[:16].mean() + 1.5 * small[16:48, 16:48].mean() + 3 * floor_slope < 0)


def _limits(sample: Array, least_span: float) -> tuple[float, float]:
    return robust_limits(sample, tail=1 / 200, least_span=least_span, wild=WILD_SPANS)


def _to_pixels(nearness: Array, low: float, high: float, least_span: float) -> Array:
    # Clipped a little past white and black, or something very near would cast a wide shadow in the relief.
    level = ((nearness - (low + high) / 2) * (230 / max(high - low, least_span)) + 128).clip(-64, 320)
    reach = nearness.shape[0] // 8 | 1
    # An object on a floor differs little from it in distance, but stands out of its slope.
    relief = (level - cv2.blur(level, (reach, reach))) * RELIEF_GAIN + 128
    level, relief = (channel.clip(0, 255).astype(np.uint8) for channel in (level, relief))
    return cv2.merge([level, level, relief])
