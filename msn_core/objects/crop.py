"""Cuts a rig down to a part of its reference picture, so that the network spends its pixels there."""

import copy
from dataclasses import replace
from functools import lru_cache

import numpy as np

from msn_core.modalities import COLOUR
from msn_core.sensors.calibration import Placement
from msn_core.sensors.ignore import IgnoreMask
from msn_core.sensors.registration import Pair, fixed_places, places_at
from msn_core.sensors.rig import Rig

Window = tuple[int, int, int, int]  # Left, top, width and height, in pixels.
Size = tuple[int, int]
# Another camera keeps all that it could see of the crop between these distances.
METRES = 0.2, 100.0
_SIDE = 64


def window_of(crop: tuple[float, ...], size: Size) -> Window:
    """`crop` is left, top, width and height as fractions, or empty for the whole picture."""
    left, top, width, height = crop or (0, 0, 1, 1)
    (x, across), (y, down) = _span(left, width, size[0]), _span(top, height, size[1])
    return x, y, across, down


def cells_of(window: Window) -> tuple[slice, slice]:
    left, top, width, height = window
    return np.s_[top : top + height, left : left + width]


def cropped(rig: Rig, crop: tuple[float, ...]) -> Rig:
    """The same cameras, each with only what it sees of the crop, and calibrated for that."""
    if not crop:
        return rig
    pairs = {name: rig.pair(name) for name in rig.pictures}
    crops = {name: crop if name == rig.reference else _seen_by(pair, crop) for name, pair in pairs.items()}
    # Homographies lead to the colour camera's pixels. Without that camera, they follow one that lines up with it.
    lined_up = next((crops[name] for name, pair in pairs.items() if not pair.camera.homography), ())
    colour = window_of(lined_up, pairs[rig.reference].colour_size)
    windows = {name: window_of(crops[name], pair.size) for name, pair in pairs.items()}
    part = copy.copy(rig)
    part.pictures = {name: picture[cells_of(windows[name])] for name, picture in rig.pictures.items()}
    part.size = part.size_of(rig.reference)
    part.calibration = {COLOUR: Placement(size=colour[2:])} | {
        name: _placed(pair.camera, pair.size, windows[name], colour) for name, pair in pairs.items()
    }
    return part


def _span(start: float, length: float, pixels: int) -> tuple[int, int]:
    first = min(max(round(start * pixels), 0), pixels - 1)
    return first, min(max(round((start + length) * pixels), first + 1), pixels) - first


@lru_cache(maxsize=16)
def _seen_by(pair: Pair, crop: tuple[float, ...]) -> tuple[float, ...]:
    """The crop's bounds in another camera's picture."""
    if (fixed := fixed_places(pair, _SIDE)) is None:
        return crop
    views = [fixed]
    if pair.has_parallax:
        views = [places_at(pair, np.full((_SIDE, _SIDE), metres, np.float32))[0] for metres in METRES]
    places = np.concatenate([view[cells_of(window_of(crop, (_SIDE, _SIDE)))].reshape(-1, 2) for view in views])
    low, high = (places.min(0) - 2 / _SIDE).clip(0, 1), (places.max(0) + 2 / _SIDE).clip(0, 1)
    return *low.tolist(), *(high - low).tolist()


@lru_cache(maxsize=16)
def _placed(camera: Placement, size: Size, window: Window, colour: Window) -> Placement:
    left, top, width, height = window
    if lens := camera.lens:
        fx, fy, cx, cy = lens.at(size)
        lens = replace(lens, width=width, height=height, fx=fx, fy=fy, cx=cx - left, cy=cy - top)
    if homography := camera.homography:
        into, out_of = [[1, 0, left], [0, 1, top], [0, 0, 1]], [[1, 0, -colour[0]], [0, 1, -colour[1]], [0, 0, 1]]
        homography = tuple((out_of @ np.reshape(homography, (3, 3)) @ into).ravel())
    if ignore := camera.ignore:
        fractions = tuple(np.divide(window, size * 2).tolist())
        ignore = IgnoreMask(1 - ignore.kept(448)[cells_of(window_of(fractions, (448, 448)))])
    return replace(camera, lens=lens, homography=homography, ignore=ignore)
