"""Colour and other ordinary pictures."""

import cv2
import numpy as np

from msn_core.sensors.ignore import hide
from msn_core.sensors.limits import tame_limits
from msn_core.sensors.view import Array, View, sample_of, shrink

# Nothing says whether 16 bits hold 8, 10, 12 or 16, or floats run to 1 or to 255. A picture whose highlights lie
# in one of these ranges has the white beside it. Between them white rises smoothly, so that no picture flickers.
_WHITES = {(1, 1.5): 1, (64, 255): 255, (512, 1023): 1023, (2048, 4095): 4095, (16383, 65535): 65535}
_HIGHLIGHTS, _LEVELS = np.log(np.ravel(list(_WHITES))), np.log(np.repeat(list(_WHITES.values()), 2))
HIGHLIGHT_SHARE, WILD_SPANS = 0.02, 1.5


def prepare_colour(picture: Array, side: int) -> View:
    """What is transparent is painted over: with a plain backdrop around a cut-out, else from around it."""
    if (alpha := opacity(picture)) is None:
        return View(to_rgb8(shrink(picture, side), white_of(picture)))
    colours, seen = to_rgb8(np.where(alpha[..., None] > 0, picture, 0).astype(picture.dtype)), shrink(alpha, side)
    shown = shrink(colours * alpha[..., None], side)
    if np.mean([seen[0], seen[-1], seen[:, 0], seen[:, -1]]) < 0.5:
        backdrop = 0 if shown.mean() > 170 * seen.mean() else 255
        return View(cv2.convertScaleAbs(shown + backdrop * (1 - seen[..., None])))
    return hide(View(cv2.convertScaleAbs(shown / np.maximum(seen, 1e-3)[..., None])), seen)


def opacity(picture: Array) -> Array | None:
    """Alpha from 0 to 1, or None if nothing is transparent. A fourth channel that is the same all over is padding."""
    if picture.shape[2:] != (4,) or (sample := sample_of(picture, 96)[..., 3]).min() == sample.max():
        return None
    alpha = np.nan_to_num(picture[..., 3].astype(np.float32), posinf=0).clip(min=0)
    return alpha / max(float(alpha.max()), 1e-6)


def to_rgb8(picture: Array, white: float | None = None) -> Array:
    """Grey, RGB or RGBA in 8 bits, 16 bits or floats, as 8-bit RGB. `white` is measured unless given."""
    if picture.dtype != np.uint8:
        white = white or white_of(picture)
        if picture.dtype.kind != "u":
            picture = np.fmin(np.fmax(picture, np.float32(0)), np.float32(white))
        picture = cv2.convertScaleAbs(picture, alpha=255 / white)
    if picture.ndim == 2:
        return cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB)
    return picture if picture.shape[2] == 3 else cv2.cvtColor(picture, cv2.COLOR_RGBA2RGB)


def white_of(picture: Array) -> float:
    """The value that is drawn as white. Glints do not move it."""
    if picture.dtype == np.uint8:
        return 255
    sample = _colours(picture, 32).astype(np.float32)
    sample = sample[(sample > 0) & (sample < 65535)]
    if not sample.size:
        return 1 if picture.dtype.kind == "f" else 65535
    whole = sample.astype(np.int32)
    if (whole == sample).all():  # Eight bits that were widened show it, however dark the scene.
        if not (whole % 257).any() or (not (whole & 63).any() and whole.min() < whole.max()):
            return 65535
        if 1 < whole.max() <= 255:
            return 255
    middle = float(np.partition(sample, sample.size // 2)[sample.size // 2])
    _, highlight = tame_limits(sample, tail=HIGHLIGHT_SHARE, least_span=middle, wild=WILD_SPANS)
    white = float(np.exp(np.interp(np.log(highlight), _HIGHLIGHTS, _LEVELS)))
    return white if picture.dtype.kind == "f" else max(white, 255)


def is_grey(picture: Array) -> bool:
    """Whether a picture's three channels agree, give or take compression."""
    sample = _colours(picture, 24).astype(np.float32)
    return bool((sample.max(2) - sample.min(2)).mean() < 4)


def _colours(picture: Array, side: int) -> Array:
    return sample_of(picture if picture.ndim == 2 else picture[..., :3], side)
