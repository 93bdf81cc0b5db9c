"""Thermal pictures: raw counts or temperatures in any unit, grey, or in a palette."""

from functools import cache

import cv2
import numpy as np

from msn_core.sensors.colour import is_grey, opacity, to_rgb8
from msn_core.sensors.defects import find_defects
from msn_core.sensors.limits import robust_limits
from msn_core.sensors.view import Array, View, coverage_of, fill_holes, sample_of, shrink

# The least range that is stretched to full contrast, in units of the sensor's noise.
LEAST_SPAN_IN_NOISE = 40
# People in a street lie up to five of the bulk's spans above it.
WILD_SPANS = 8
# Something far hotter or colder than the scene gets this much room beyond it, so that it stands out.
HEADROOM = 1.0
# No camera measures this, and sums of it would overflow.
LARGEST_VALUE = 1e30
# Palettes whose brightness does not rise with heat. For the others, such as iron, brightness is heat.
RAINBOW_PALETTES = (cv2.COLORMAP_JET, cv2.COLORMAP_TURBO, cv2.COLORMAP_RAINBOW)
PALETTE_TOLERANCE = 14


def prepare_thermal(thermal: Array, side: int) -> View:
    """Grey, stretched between robust limits. Whatever lies past them saturates, so it still stands out.

    Defects are filled from around them, and wide ones count as unseen.
    """
    thermal, valid = _heat(thermal, side)
    least_span = LEAST_SPAN_IN_NOISE * _noise(thermal)
    if (defects := find_defects(thermal, least_span)) is not None:
        valid = ~defects if valid is None else valid & ~defects
    if valid is None:
        heat, coverage = shrink(thermal, side).astype(np.float32), None
        sample = heat[::2, ::2]
    else:
        heat, coverage, sample = _fill(thermal, valid, side)
    low, high = robust_limits(sample, tail=1 / 400, least_span=least_span, wild=WILD_SPANS, headroom=HEADROOM)
    grey = ((heat - (low + high) / 2) * (230 / max(high - low, least_span)) + 128).clip(0, 255).astype(np.uint8)
    return View(cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB), coverage)


def _heat(thermal: Array, side: int) -> tuple[Array, Array | None]:
    """One finite channel, and where it is neither transparent nor NaN, if not everywhere."""
    valid = None
    if thermal.ndim == 3:
        alpha = opacity(thermal)
        thermal = cv2.extractChannel(thermal, 0) if is_grey(thermal) else _undo_palette(to_rgb8(shrink(thermal, side)))
        valid = None if alpha is None else cv2.resize(alpha, thermal.shape[::-1]) > 0.99
    if thermal.dtype.kind == "f" and not cv2.norm(thermal, cv2.NORM_L1) < LARGEST_VALUE:
        finite = np.abs(thermal) < LARGEST_VALUE
        valid = finite if valid is None else valid & finite
    if valid is None:
        return thermal, None
    known = sample_of(thermal)[sample_of(valid)]
    return np.where(valid, thermal, thermal.dtype.type(np.median(known) if known.size else 0)), valid


def _fill(thermal: Array, valid: Array, side: int) -> tuple[Array, Array | None, Array]:
    """The heat on a square grid, its coverage, and a sample of what was measured."""
    measured = shrink(valid.astype(np.float32), side)
    heat = fill_holes(shrink(cv2.copyTo(thermal, valid.view(np.uint8)).astype(np.float32), side), measured)
    sample = heat[::2, ::2][measured[::2, ::2] > 0]
    if not sample.size:
        return np.zeros_like(heat), np.zeros_like(heat), np.zeros(1, np.float32)
    if (coverage := coverage_of(measured)) is not None:  # Or an object at the edge would be smeared across the gap.
        heat += (1 - coverage) * (np.median(sample[::7]) - heat)
    return heat, coverage, sample


def _noise(thermal: Array) -> float:
    """The median step between neighbours, which is close to the standard deviation of white noise.

    It is never under the least step that the picture's type can hold, and padding does not lower it.
    """
    rows = thermal[:: max(1, len(thermal) // 12)].astype(np.float32).ravel()
    scene = rows[(rows != rows.min()) & (rows != rows.max())]
    rows = scene if scene.size > rows.size / 3 else rows
    least = 1e-5 * max(abs(_middle(rows[::16])), 1e-3) if thermal.dtype.kind == "f" else 0.5
    return max(_middle(np.abs(np.diff(rows))), least) if rows.size > 1 else least


def _middle(values: Array) -> float:
    return float(np.partition(values, values.size // 2)[values.size // 2])


def _undo_palette(colours: Array) -> Array:
    cells = colours.astype(np.intp) >> 3
    index = cells[..., 0] << 10 | cells[..., 1] << 5 | cells[..., 2]
    fits = [(float(distance[index[::4, ::4]].mean()), heat) for heat, distance in map(_inverse, RAINBOW_PALETTES)]
    error, heat = min(fits, key=lambda fit: fit[0])
    return heat[index] if error < PALETTE_TOLERANCE else cv2.cvtColor(colours, cv2.COLOR_RGB2GRAY)


@cache
def _inverse(palette: int) -> tuple[Array, Array]:
    """For each colour at five bits a channel: the nearest entry of the palette, and how far it is."""
    entries = cv2.applyColorMap(np.arange(256, dtype=np.uint8), palette).reshape(256, 3)[:, ::-1].astype(np.float32)
    colours = np.indices((32, 32, 32), np.float32).reshape(3, -1).T * 8 + 4
    distance, nearest = cv2.batchDistance(np.ascontiguousarray(colours), entries, cv2.CV_32F, K=1)
    return nearest.ravel().astype(np.uint8), distance.ravel()
