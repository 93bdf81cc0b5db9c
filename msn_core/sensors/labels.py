"""Masks as labelling tools save them."""

import cv2
import numpy as np

from msn_core.sensors.view import Array

# Below this, a JPEG's ringing or a colour is black.
BLACK = 32
# The colour of the outlines that PASCAL VOC's palette leaves out.
OUTLINE = (224, 224, 192)


def as_levels(picture: Array) -> Array:
    """One channel from 0 to 255, from any that runs to 1, to 255 or to 65535."""
    if picture.ndim == 3:
        colours = picture[..., :3].max(2)
        # Strokes on a transparent layer may be of any colour, black included.
        picture = picture[..., 3] if picture.shape[2] == 4 and not colours.any() else colours
    top = picture.max()
    if top <= 1:
        return (picture * 255).astype(np.uint8)
    return picture.astype(np.uint8, copy=False) if top <= 255 else (picture // 257).astype(np.uint8)


def palette_mask(indices: Array, palette: Array) -> Array | None:
    """The mask in a palette's class numbers, of which 0 is the background. None if the palette only holds greys."""
    colours = palette[np.unique(indices)]
    if (colours == colours[:, :1]).all():
        return None
    first = (palette == 0).all(1) if (colours == 0).all(1).any() else np.arange(len(palette)) == 0
    return _white(~(first | (palette == OUTLINE).all(1))[indices])


def as_mask(picture: Array, *, lossy: bool) -> Array:
    """Soft edges stay soft. Every class number or colour but black becomes 255."""
    if picture.ndim == 3:
        red, green, blue = cv2.split(picture)[:3]
        brightest = np.maximum(np.maximum(red, green), blue)
        if (brightest - np.minimum(np.minimum(red, green), blue)).max() > 2 * BLACK:
            return _white(brightest > (2 * BLACK if lossy else 0))
    if picture.dtype.kind != "f" and 255 < picture.max() < 32768:
        return _white(picture > 0 if picture.ndim == 2 else picture[..., 0] > 0)
    mask = as_levels(picture)
    counts = cv2.calcHist([mask], [0], None, [256], [0, 256]).ravel()
    levels = np.flatnonzero(counts)
    top = levels[-1]
    if lossy:
        return cv2.convertScaleAbs(mask, alpha=255 / top) if BLACK < top < 128 else mask
    if top == 255:
        # Beside class numbers, 255 marks the outlines that are left out.
        classes = not counts[BLACK:255].any() and counts[1:BLACK].sum() > counts[255]
        return _white((mask > 0) & (mask < 255)) if classes and not _fades(mask) else mask
    if len(levels) == 2 and levels[0] < BLACK:
        return _white(mask == top)
    return _white(mask > 0) if top < 128 and not _fades(mask) else mask


def _fades(mask: Array) -> bool:
    """Whether it is a model's faint map, whose neighbouring pixels differ by little, and over many levels."""
    steps = cv2.morphologyEx(mask, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8))
    return bool(np.count_nonzero(steps) > 0.5 * np.count_nonzero(mask) and len(np.unique(mask)) > 4)


def _white(inside: Array) -> Array:
    return inside.astype(np.uint8) * np.uint8(255)
