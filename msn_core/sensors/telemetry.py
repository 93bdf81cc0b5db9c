"""Rows of a thermal frame that are not the picture: telemetry, and a preview stacked on the counts."""

import numpy as np

from msn_core.sensors.colour import is_grey
from msn_core.sensors.view import Array

# Thermal sensors of these widths are 4:3 or 5:4.
SENSOR_WIDTHS = (80, 120, 160, 240, 256, 320, 384, 400, 640, 800, 1024, 1280)
MOST_TELEMETRY_ROWS = 4
# Two stacked pictures differ by this many times more across their seam than neighbouring rows do.
SEAM_STEPS = 10


def drop_telemetry(thermal: Array) -> Array:
    """The picture alone. Its size depends on the frame's size, and not on what the telemetry says."""
    height, width = thermal.shape[:2]
    if not height % 2 and _sensor_rows(width, height // 2) and _has_seam(thermal):
        upper, lower = np.split(thermal, 2)
        thermal = upper if _has_the_picture_on_top(upper, lower) else lower
    rows = _sensor_rows(width, len(thermal))
    if not rows or rows == len(thermal):
        return thermal
    extra = len(thermal) - rows
    top, bottom = _steps(thermal[: extra + 1]), _steps(thermal[rows - 1 :])
    first = min(range(extra + 1), key=lambda first: top[first:].sum() + bottom[:first].sum())
    return thermal[first : first + rows]


def _sensor_rows(width: int, height: int) -> int:
    """The rows of the sensor that a frame of this size is from, or 0."""
    heights = (width * 4 / 5, width * 3 / 4) if width in SENSOR_WIDTHS else ()
    return next((int(rows) for rows in heights if not rows % 1 and 0 <= height - rows <= MOST_TELEMETRY_ROWS), 0)


def _steps(rows: Array) -> Array:
    """The mean difference of each row from the next."""
    values = np.nan_to_num(rows.reshape(len(rows), -1).astype(np.float32), posinf=0, neginf=0)
    return np.abs(np.diff(values, axis=0)).mean(1)


def _has_seam(thermal: Array) -> bool:
    """A sensor on its side gives a tall picture too, but one with no seam."""
    middle, margin = len(thermal) // 2, MOST_TELEMETRY_ROWS + 4
    steps = _steps(thermal[middle - margin : middle + margin])
    return bool(steps[margin - 1] > SEAM_STEPS * min(np.median(steps[:3]), np.median(steps[-3:])) + 8)


def _has_the_picture_on_top(upper: Array, lower: Array) -> bool:
    """The counts are the better half, and mostly the lower, unless a driver has turned them into colours."""
    if upper.ndim == 3:
        return is_grey(upper) or not is_grey(lower)
    return _is_preview(lower) and not _is_preview(upper)


def _is_preview(half: Array) -> bool:
    """Eight bits of grey: alone, repeated, or beside YUYV's neutral chroma."""
    high, low = np.divmod(half[MOST_TELEMETRY_ROWS:-MOST_TELEMETRY_ROWS:8, ::8], 256)
    return any(np.all(byte == value) for byte in (high, low) for value in (0, 128)) or bool(np.all(high == low))
