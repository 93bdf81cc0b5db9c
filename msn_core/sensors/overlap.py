"""Whether two cameras that nothing registers show the same view, judged by their pictures' edges."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from msn_core.sensors.view import Array, View

SIDE = 40
# The other camera is tried as if its view were so many times as wide, and shifted by up to so many cells.
_ZOOMS = (1, 0.6, 0.68, 0.77, 1.22, 1.35, 1.5, 1.67, 1.85)
_SHIFT = 3
# A view whose strongest edge has fewer grey levels than this shows only noise.
LEAST_EDGE = 8
# The share of a fit that is from where the edges are. The rest is from which way they run.
_PLACES = 0.4
# For that, weak edges count nearly as much as strong ones, down to about this many grey levels.
_FAINT_EDGE = 4
# By this much another width must fit better: for cameras that are said to line up, and for those that may not.
MARGIN, MARGIN_IN_DOUBT = 0.08, 0.03
# For the first, also better than its own mean over the shifts, since stripes and blur fit alike wherever they are put.
LEAST_PEAK = 0.16
# In a view with few edges, two different objects' outlines can meet by chance: in so many cells, up to this share.
CHANCE_CELLS, CHANCE_SHARE = 35, 0.35
# A first frame whose views agree this well as they are needs no search.
PLAIN_FIT = 0.3
# A stream judges each of its first frames and then one in so many, and averages over about so many judgements.
EVERY, MEMORY = 8, 6


@dataclass
class _Evidence:
    geometry: Hashable
    fits: Array | None = None
    frames: int = 0
    cells: float = SIDE * SIDE  # How many of them hold edges, in the latest views.


class Overlap:
    """Gathers evidence over one rig's frames, or judges a single scene."""

    def __init__(self) -> None:
        self._evidence: dict[str, _Evidence] = {}

    def differs(self, camera: str, geometry: Hashable, view: View, reference: View, *, in_doubt: bool) -> bool:
        """Whether a camera's view is wider or narrower than the reference's. A new `geometry` starts afresh."""
        if camera not in self._evidence or self._evidence[camera].geometry != geometry:
            self._evidence[camera] = _Evidence(geometry)
        known = self._evidence[camera]
        known.frames += 1
        if known.frames <= MEMORY or not known.frames % EVERY:
            own, theirs, fits = _edges(view), _edges(reference), None
            if own is not None and theirs is not None and (known.frames > 1 or np.vdot(own, theirs) <= PLAIN_FIT):
                fits = _fits(_described(view, own), _described(reference, theirs))
                known.cells = float(np.vdot(own * own, own * own) * np.vdot(theirs * theirs, theirs * theirs)) ** -0.5
            if fits is None or known.fits is None:
                known.fits = fits  # A dark reference needs the other camera, wherever that looks.
            else:
                known.fits += (fits - known.fits) / min(known.frames, MEMORY)
        if known.fits is None:
            return False
        peaks = known.fits.max((1, 2))
        best = 1 + peaks[1:].argmax()
        same, other = peaks[0], peaks[best]
        if in_doubt:
            return bool(other > same + MARGIN_IN_DOUBT)
        least_peak = max(LEAST_PEAK, min(CHANCE_SHARE, CHANCE_CELLS / known.cells))
        return bool(other > max(same + MARGIN, known.fits[best].mean() + least_peak))


def agreement(view: View, reference: View) -> float:
    """The correlation of two views' edges, as they are."""
    own, theirs = _edges(view), _edges(reference)
    return 0.0 if own is None or theirs is None else float(np.vdot(own, theirs))


def _described(view: View, edges: Array) -> Array:
    """For each cell, how much of an edge it holds and which way that runs."""
    return cv2.merge([edges * _PLACES**0.5, _directions(view) * (1 - _PLACES) ** 0.5])


def _fits(own: Array, theirs: Array) -> Array:
    """The correlation at each zoom and shift."""
    zoomed: Array = cv2.remap(own, *_zoom_maps(), cv2.INTER_LINEAR).reshape(len(_ZOOMS), -1)
    padded = cv2.copyMakeBorder(theirs, *(_SHIFT,) * 4, cv2.BORDER_CONSTANT)
    shifted = sliding_window_view(padded, theirs.shape).reshape(2 * _SHIFT + 1, 2 * _SHIFT + 1, -1)
    # One product for each row of shifts, which is small enough for BLAS to leave its threads asleep.
    return (shifted @ zoomed.T / (np.sqrt(np.einsum("ij,ij->i", zoomed, zoomed)) + 1e-9)).transpose(2, 0, 1)


@cache
def _zoom_maps() -> tuple[Array, Array]:
    """Where each cell of each zoomed picture lies in the plain one, with the pictures one below the other."""
    cells = np.indices((SIDE, SIDE), np.float32)[::-1].transpose(1, 2, 0) - (SIDE - 1) / 2
    places = np.concatenate([cells / zoom + (SIDE - 1) / 2 for zoom in _ZOOMS])
    return cv2.convertMaps(np.ascontiguousarray(places), None, cv2.CV_16SC2)  # type: ignore[call-overload]


def _edges(view: View) -> Array | None:
    """Where edges are stronger than those around them, whichever their sign."""
    steps = cv2.morphologyEx(_glance(view), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    strength = cv2.max(*cv2.split(cv2.resize(steps, (SIDE, SIDE), interpolation=cv2.INTER_AREA))[:2])
    if int(strength.max()) - int(strength.min()) < 2 * LEAST_EDGE:
        return None
    edges = cv2.sqrt(strength.astype(np.float32))
    return _unit(edges - cv2.blur(edges, (7, 7)))


def _directions(view: View) -> Array:
    """Each cell's edge as a vector at twice its angle, so that its sign does not matter."""
    pixels = cv2.merge(cv2.split(_glance(view))[:2])
    x, y = (cv2.Sobel(pixels, cv2.CV_32F, *axis, scale=1 / 4).reshape(2 * SIDE, -1) for axis in ((1, 0), (0, 1)))
    xx, yy, xy = (cv2.resize(product, (SIDE, SIDE), interpolation=cv2.INTER_AREA) for product in (x * x, y * y, x * y))
    weight = cv2.pow(xx + yy + _FAINT_EDGE**2, -0.75)
    return _unit(cv2.merge([(xx - yy) * weight, 2 * xy * weight]))


def _glance(view: View) -> Array:
    """Only its first two channels are of use: depth's third is its relief, which magnifies noise."""
    return cv2.resize(view.pixels, (2 * SIDE,) * 2)


def _unit(vector: Array) -> Array:
    return vector / np.float32(cv2.norm(vector) + 1e-9)
