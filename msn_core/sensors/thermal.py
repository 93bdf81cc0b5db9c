"""Thermal pictures: raw counts or temperatures in any unit, grey, or in a palette."""

from functools import cache

import cv2
import numpy as np

from msn_core.sensors.colour import is_grey, to_rgb8
from msn_core.sensors.view import Array, View, shrink

LEPTON_SHAPES = {(122, 160): 120, (63, 80): 60}  # With telemetry, to the rows of the picture itself.
# The least range that is stretched to full contrast, in units of the sensor's noise.
LEAST_SPAN_IN_NOISE = 40
# Palettes whose brightness does not rise with heat. For the others, such as iron, brightness is heat.
RAINBOW_PALETTES = (cv2.COLORMAP_JET, cv2.COLORMAP_TURBO, cv2.COLORMAP_RAINBOW)
PALETTE_TOLERANCE = 14


def drop_telemetry(thermal: Array) -> Array:
    """Cut a Lepton's telemetry rows from whichever end they are on."""
    rows = LEPTON_SHAPES.get((thermal.shape[0], thermal.shape[1]))
    if rows is None:
        return thermal
    extra = thermal.shape[0] - rows
    values = thermal.astype(np.float32)
    top, bottom = np.abs(values[:extra] - values[extra]).mean(), np.abs(values[rows:] - values[rows - 1]).mean()
    return thermal[extra:] if top > bottom else thermal[:rows]


def prepare_thermal(thermal: Array, side: int) -> View:
    """Grey, stretched between robust limits. Whatever lies past them saturates, so it still stands out."""
    if thermal.ndim == 3:
        thermal = thermal[..., 0] if is_grey(thermal) else _undo_palette(to_rgb8(shrink(thermal, side)))
    rows = thermal[:: max(1, thermal.shape[0] // 12)].astype(np.float32)
    heat = shrink(thermal, side).astype(np.float32)
    coverage = None
    if thermal.dtype.kind == "f" and not (finite := np.isfinite(heat)).all():
        coverage = finite.astype(np.float32)
        heat[~finite] = np.median(heat[finite]) if finite.any() else 0
    ordered = np.sort(heat[::2, ::2], axis=None)
    low, high = float(ordered[ordered.size // 400]), float(ordered[-1 - ordered.size // 400])
    step = 1e-5 * max(abs(low), abs(high), 1e-3) if thermal.dtype.kind == "f" else 0.5
    span = max(high - low, LEAST_SPAN_IN_NOISE * max(_noise(rows), step))
    grey = ((heat - (low + high) / 2) * (230 / span) + 128).clip(0, 255).astype(np.uint8)
    return View(cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB), coverage)


def _noise(rows: Array) -> float:
    """The median step between neighbours, which is close to the standard deviation of white noise."""
    values = rows[np.isfinite(rows)]
    return float(np.median(np.abs(np.diff(values)))) if values.size > 1 else 0.0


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
