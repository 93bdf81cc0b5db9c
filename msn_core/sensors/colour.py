"""Colour and other ordinary pictures."""

import cv2
import numpy as np

from msn_core.sensors.view import Array, View, shrink


def prepare_colour(picture: Array, side: int) -> View:
    return View(to_rgb8(shrink(picture, side)))


def to_rgb8(picture: Array) -> Array:
    """Grey, RGB or RGBA in 8 bits, 16 bits or floats, as 8-bit RGB."""
    if picture.dtype.kind == "f":
        picture = np.nan_to_num(picture, posinf=0, neginf=0)
        picture = (picture * (255 if picture.max() < 2 else 1)).clip(0, 255).round().astype(np.uint8)
    elif picture.dtype != np.uint8:
        # 10- and 12-bit sensors leave the top bits of their 16 empty.
        white = next(level for level in (255, 1023, 4095, 65535) if picture.max() <= level)
        picture = cv2.convertScaleAbs(picture, alpha=255 / white)
    if picture.ndim == 2:
        return cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB)
    return picture if picture.shape[2] == 3 else cv2.cvtColor(picture, cv2.COLOR_RGBA2RGB)


def is_grey(picture: Array) -> bool:
    """Whether a picture's three channels agree, give or take compression."""
    sample = picture[:: max(1, picture.shape[0] // 24), :: max(1, picture.shape[1] // 24), :3].astype(np.float32)
    return bool((sample.max(2) - sample.min(2)).mean() < 4)
