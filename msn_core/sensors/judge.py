"""The one judge of geometry. A lens or a depth unit that cannot be true is repaired where that is certain.

Otherwise it is set aside with its cause, and yields no position. The pictures still give masks.
"""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from msn_core.sensors.depth import measurements
from msn_core.sensors.lens import Lens
from msn_core.sensors.telemetry import MOST_TELEMETRY_ROWS
from msn_core.sensors.view import Array

Size = tuple[int, int]

# In widths of the picture: views from 157 degrees down to half a degree.
FOCAL_LENGTHS = (0.1, 120)
# Pixels are square, or binned two by one.
MOST_STRETCH = 2.2
# As shares of the picture: how far a whole sensor's centre lies from the middle, and a cropped one's.
USUALLY_OFF_CENTRE, MOST_OFF_CENTRE = 0.1, 0.45
SAME_SHAPE, SAME_CENTRE = 0.02, 0.04
USUAL_SIZES = (
    *((160, 120), (320, 240), (424, 240), (640, 360), (640, 400), (640, 480), (800, 600), (848, 480), (960, 540)),
    *((1024, 768), (1280, 720), (1280, 800), (1280, 960), (1280, 1024), (1920, 1080), (1920, 1200), (3840, 2160)),
)
_USUAL_FACTORS = (1 / 4, 1 / 3, 1 / 2, 2 / 3, 1.5, 2, 3)

# A scene lies beyond the first, and some of it before the second. Read as millimetres, the second is too near to
# measure, so the two units cannot be mistaken for each other. The third holds where the unit is stated.
NEAREST_METRES, FARTHEST_METRES, FARTHEST_STATED_METRES = 0.03, 80, 1000
# Whole numbers from this up are a driver's millimetres, turned into floats.
SURELY_MILLIMETRES = 300
NEAR_SHARE = 0.1


class LensVerdict(NamedTuple):
    lens: Lens | None
    cause: str = ""  # Why there is none.


class UnitVerdict(NamedTuple):
    metres: float | None  # For each unit of the picture. None if its values cannot be distances.
    cause: str = ""


@lru_cache(maxsize=32)
def judge_lens(lens: Lens, size: Size) -> LensVerdict:
    """The lens that a picture of this width and height can have."""
    meant = _size_meant(lens)
    if not lens.cropped and meant is None:
        where = f"({lens.cx:.6g}, {lens.cy:.6g})"
        return LensVerdict(None, f"its centre {where} is far from the middle of {lens.width}x{lens.height}")
    if not lens.cropped and meant and meant != (lens.width, lens.height):
        lens = replace(lens, width=meant[0], height=meant[1])
    telemetry = lens.width == size[0] and abs(lens.height - size[1]) <= MOST_TELEMETRY_ROWS
    if not (telemetry or _same_shape((lens.width, lens.height), size)):
        return LensVerdict(None, f"it is for {lens.width}x{lens.height}, but the pictures are {size[0]}x{size[1]}")
    focal = lens.fx / lens.width
    if not FOCAL_LENGTHS[0] <= focal <= FOCAL_LENGTHS[1] or not 1 / MOST_STRETCH < lens.fy / lens.fx < MOST_STRETCH:
        return LensVerdict(None, f"no {lens.width}-pixel camera has focal lengths of {lens.fx:.6g} and {lens.fy:.6g}")
    if not _can_be_undone(lens):
        return LensVerdict(None, "its distortion folds the picture over")
    return LensVerdict(lens)


def judge_unit(depth: Array, *, stated: bool = False) -> UnitVerdict:
    """Integers are millimetres and floats metres, unless their values show otherwise. `stated` rules out a repair."""
    if depth.dtype == np.uint8:
        return UnitVerdict(None, "it has only 8 bits, which hold no distances")
    usual, values = 1.0 if depth.dtype.kind == "f" else 1e-3, np.sort(measurements(depth))
    if not values.size:
        return UnitVerdict(usual)
    if not stated and _was_eight_bits(depth, values):
        return UnitVerdict(None, "it has been through 8 bits, as in a JPEG, which hold no distances")
    # Less the farthest value, which a simulator gives to all that is past its far plane.
    nearer = values[: max(1, int(np.searchsorted(values, values[-1])))]
    near, middle = (float(nearer[int(share * len(nearer))]) for share in (NEAR_SHARE, 0.5))
    if near * usual > (FARTHEST_STATED_METRES if stated else FARTHEST_METRES):
        if not stated and middle >= SURELY_MILLIMETRES and values[-1] < 65535 and not (values % 1).any():
            return UnitVerdict(1e-3)
    elif float(values[len(values) * 3 // 4]) * usual >= NEAREST_METRES:
        return UnitVerdict(usual)
    return UnitVerdict(None, f"it puts the scene {middle * usual:.4g} m away, so its unit is in doubt")


def _was_eight_bits(depth: Array, values: Array) -> bool:
    """Cut off at 255, or widened again by a shift or a stretch."""
    if values[-1] <= 255:
        return bool(values[-1] > 32 and not (values % 1).any() and depth.max() == 255)
    widened = any(not (values[::8] % step).any() for step in (256, 257))
    # A simulator's few walls may stand at such distances by chance, but seldom beyond 16 m.
    return bool(widened and (values[-1] > 1 << 14 or len(np.unique(values)) >= 8))


def _size_meant(lens: Lens) -> Size | None:
    """The resolution whose middle the centre marks, or the lens's own if it can be a crop. None if neither."""
    own = lens.width, lens.height
    off_centre = _off_centre(lens, own)
    if off_centre <= USUALLY_OFF_CENTRE:
        return own
    scaled = [(round(lens.width * factor), round(lens.height * factor)) for factor in _USUAL_FACTORS]
    best = min((size for size in (*scaled, *USUAL_SIZES) if min(size)), key=lambda size: _off_centre(lens, size))
    if _off_centre(lens, best) <= SAME_CENTRE / 2:
        return best
    # A centre that is off by the same share both ways is from another resolution, though not plainly from which.
    alike = _same_shape((lens.cx + 0.5, lens.cy + 0.5), own, 3 * SAME_CENTRE)
    return own if off_centre <= MOST_OFF_CENTRE and not alike else None


def _off_centre(lens: Lens, size: Size) -> float:
    return max(abs((lens.cx + 0.5) / size[0] - 0.5), abs((lens.cy + 0.5) / size[1] - 0.5))


def _same_shape(first: tuple[float, float], second: Size, within: float = SAME_SHAPE) -> bool:
    return abs(first[0] * second[1] - first[1] * second[0]) <= within * abs(first[0]) * second[1]


def _can_be_undone(lens: Lens) -> bool:
    """Judged halfway to the corners, since many a sound calibration of a wide lens fails in the corners themselves."""
    if not any(lens.distortion):
        return True
    places = np.array([[0.25, 0.25], [0.25, 0.75], [0.75, 0.25], [0.75, 0.75]])
    project = cv2.fisheye.projectPoints if lens.model == "equidistant" else cv2.projectPoints
    matrix = np.array([[lens.fx, 0, lens.cx], [0, lens.fy, lens.cy], [0, 0, 1]], float)
    with np.errstate(all="ignore"):
        rays = lens.rays(places).astype(float)[None]
        pixels = project(rays, np.zeros(3), np.zeros(3), matrix, np.array(lens.distortion))[0].reshape(-1, 2)
        return bool(np.abs((pixels + 0.5) / (lens.width, lens.height) - places).max() < 0.01)
