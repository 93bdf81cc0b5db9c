"""Masks that hide the robot's own body."""

from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from msn_core.errors import InputError
from msn_core.sensors.files import read_mask
from msn_core.sensors.view import Array, View, fill_holes


@lru_cache(maxsize=16)
def kept_pixels(path: str, side: int) -> Array:
    """1 on a square grid where the ignore mask is black, and 0 in each cell that its white touches."""
    ignored = (read_mask(Path(path).expanduser()) > 127).astype(np.float32)
    kept = (cv2.resize(ignored, (side, side), interpolation=cv2.INTER_AREA) == 0).astype(np.float32)
    if not kept.any():
        raise InputError(f"{path} hides the whole picture; white is what is ignored")
    return kept


def hide(view: View, kept: Array) -> View:
    """Paint over what is not kept, so that it cannot draw attention from the rest, and mark it unseen."""
    channels = [fill_holes(channel * kept, kept) for channel in cv2.split(view.pixels)]
    return View(cv2.merge(channels).round().astype(np.uint8), kept if view.coverage is None else kept * view.coverage)
