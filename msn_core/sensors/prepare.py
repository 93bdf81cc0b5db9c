"""Checks a camera's picture and hands it to the preparation for its kind."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from msn_core.errors import InputError
from msn_core.sensors.colour import prepare_colour
from msn_core.sensors.depth import prepare_depth, single_channel
from msn_core.sensors.telemetry import drop_telemetry
from msn_core.sensors.thermal import prepare_thermal
from msn_core.sensors.view import Array, View

# Saved in each checkpoint. Raise it with any change that trained weights would notice.
PREPARATION_VERSION = 1
MAX_SIDE = 8192
# An edge of about ten levels out of 255 passes this.
FEATURELESS_LEVELS = 3

_OPENCV_TYPES = tuple(np.dtype(name) for name in ("uint8", "uint16", "int16", "float32"))


class Handling(NamedTuple):
    """What sets one kind of camera apart."""

    prepare: Callable[[Array, int], View] = prepare_colour
    trim: Callable[[Array], Array] = np.asarray  # Leaves only the picture itself.
    measures: bool = False  # Its pixels are measurements, which people see as the first channel of its view.
    signed: bool = False  # Its integers may be negative, and have no unit to keep.


_BY_KIND = {
    "depth": Handling(prepare_depth, single_channel, measures=True),
    "thermal": Handling(prepare_thermal, drop_telemetry, measures=True, signed=True),
}


def handling(kind: str) -> Handling:
    """Any kind but depth and thermal is handled as colour is."""
    return _BY_KIND.get(kind, Handling())


def check_size(width: int, height: int) -> None:
    if not (0 < width <= MAX_SIDE and 0 < height <= MAX_SIDE):
        raise InputError(f"the picture is {width}x{height}; each side must be from 1 to {MAX_SIDE}")


def check_picture(kind: str, picture: object, name: str = "the picture") -> Array:
    """Return the picture as H x W or H x W x (3 or 4), in a type that OpenCV takes."""
    if not isinstance(picture, np.ndarray):
        raise InputError(f"{name} must be a NumPy array, not {type(picture).__name__}")
    if picture.ndim == 3 and picture.shape[2] == 1:
        picture = picture[..., 0]
    if picture.dtype.kind not in "uif" or not (picture.ndim == 2 or picture.shape[2:] in ((3,), (4,))):
        raise InputError(f"{name} must be numbers shaped HxW, HxWx3 or HxWx4, not {picture.dtype} {picture.shape}")
    check_size(picture.shape[1], picture.shape[0])
    if picture.dtype in _OPENCV_TYPES:
        return picture
    # Integers stay integers, because in depth they mean millimetres.
    if picture.dtype.kind != "f" and not handling(kind).signed:
        return picture.astype(np.int64).clip(0, 65535).astype(np.uint16)
    return picture.astype(np.float32)


def prepare(kind: str, picture: Array, side: int) -> View:
    """A checked picture as network input."""
    return handling(kind).prepare(picture, side)


def is_featureless(kind: str, view: View) -> bool:
    """Whether a view holds only smooth shading and fine noise, as a wall or a lens cap does."""
    pixels = view.pixels[..., 0] if handling(kind).measures else view.pixels  # Depth's relief magnifies its noise.
    cells = cv2.resize(pixels, (16, 16), interpolation=cv2.INTER_AREA).astype(np.float32)
    return bool(np.abs(cells - cv2.blur(cells, (3, 3)))[1:-1, 1:-1].max() < FEATURELESS_LEVELS)
