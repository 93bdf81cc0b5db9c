"""Cuts a mask along every crease and step in its depth. That gives more pieces than there are things.

Lengths are in cells, and depths in the width of a cell at that depth, so that no rule depends on the scale.
"""

from typing import NamedTuple

import cv2
import numpy as np

from msn_core.sensors.view import Array

REACH = 2
# A cell is in a crease if it lies this far behind its neighbours, and as far again for each metre, as noise grows.
CREASE = 0.43
STEP = 8.0
LEAST_CORE = 5
# From RGB. Lightness counts for little, because one thing has lit and shaded sides.
_TO_TINT = np.array([[1, -1, 0], [0.5, 0.5, -1], [0.08, 0.08, 0.08]]).T
_FAR = np.float32(1e3)
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


class Piece(NamedTuple):
    """`core` counts the cells that are in no crease. The depth and the colour are summed over those."""

    area: float
    core: float
    log_metres: float
    redness: float
    yellowness: float
    lightness: float


class Border(NamedTuple):
    length: float
    steep: float  # How much of the length is a step.
    measured: float  # How much of it has depth.
    log_metres: float  # Summed over that.


class Cut(NamedTuple):
    """`labels` index `pieces`, of which the first is nothing. `borders` has each piece's with each neighbour."""

    labels: Array
    pieces: list[Piece]
    borders: dict[int, dict[int, Border]]


def cut(mask: Array, metres: Array, rgb: Array, cell: float) -> Cut | None:
    """None if the mask is one piece. A patch with no smooth depth, and out of reach of any, gets no label."""
    measured = metres > 0
    metres = metres + _FAR * ~measured
    hollow = _hollowness(metres)
    inner = cv2.erode(mask.view(np.uint8), _CROSS) & (measured & (hollow < (metres + 1) * np.float32(CREASE * cell)))
    cells = np.flatnonzero(inner.view(bool))
    cores = cv2.connectedComponents(inner, connectivity=4, ltype=cv2.CV_16U)[1].take(cells)
    large = np.bincount(cores) >= LEAST_CORE
    count = int(large.sum()) + 1
    if count < 3:
        return None
    cores = (np.cumsum(large) * large).take(cores)
    log_metres = cv2.log(metres)
    labels = _grow(cells, cores, count, mask, log_metres / np.float32(cell))

    sizes = np.bincount(cores).clip(1)
    areas = cv2.calcHist([labels], [0], None, [count], [0, count]).ravel().clip(1)
    colours = np.column_stack([np.bincount(cores, channel.take(cells)) for channel in cv2.split(rgb)])
    sums = np.column_stack([areas, sizes, np.bincount(cores, log_metres.take(cells)), colours @ _TO_TINT])
    steep = cv2.dilate(((hollow > STEP * cell) & measured).view(np.uint8), _CROSS)
    return Cut(labels, [Piece(*row) for row in sums.tolist()], _borders(labels, count, steep, log_metres))


def _hollowness(metres: Array) -> Array:
    """How far each cell lies behind the line between two opposite neighbours, as a share of its depth."""
    padded = cv2.copyMakeBorder(metres, REACH, REACH, REACH, REACH, cv2.BORDER_REPLICATE)
    height, width = metres.shape

    def beside(down: int, across: int) -> Array:
        return padded[REACH * (1 + down) :, REACH * (1 + across) :][:height, :width]

    nearest = cv2.add(beside(0, 1), beside(0, -1))
    for down, across in ((1, 0), (1, 1), (1, -1)):
        nearest = cv2.min(nearest, cv2.add(beside(down, across), beside(-down, -across)))
    return 1 - cv2.divide(nearest, metres, scale=0.5)


def _grow(cells: Array, cores: Array, count: int, mask: Array, depth: Array) -> Array:
    """Give each cell of the mask to the core that reaches it over the smallest changes of depth."""
    markers = ~mask * np.int32(count)
    markers.ravel()[cells] = cores
    # The watershed compares bytes, so depth goes in as a fine and a coarse triangle wave.
    levels = (depth + depth).astype(np.int32)
    waves = [np.abs(wave.astype(np.int8)).view(np.uint8) for wave in (levels, levels >> 3)]
    cv2.watershed(cv2.merge([*waves, mask * np.uint8(255)]), markers)
    labels = markers.astype(np.uint16)
    labels *= labels < count
    # It leaves a line between every two labels.
    return cv2.copyTo(labels, (labels > 0).view(np.uint8), cv2.dilate(labels, np.ones((3, 3), np.uint8))) * mask


def _borders(labels: Array, count: int, steep: Array, log_metres: Array) -> dict[int, dict[int, Border]]:
    flat, pairs, values = labels.ravel(), [], []
    for offset in (1, labels.shape[1]):
        one, other = flat[:-offset], flat[offset:]
        cells = np.flatnonzero((one != other) & (np.minimum(one, other) > 0))
        one, other = one[cells].astype(np.intp), other[cells].astype(np.intp)
        pairs.append(np.minimum(one, other) * count + np.maximum(one, other))
        further = np.maximum(log_metres.take(cells), log_metres.take(cells + offset))
        measured = further < np.log(_FAR / 2)
        values.append([steep.take(cells) | steep.take(cells + offset), measured, further * measured])
    keys, which, lengths = np.unique(np.concatenate(pairs), return_inverse=True, return_counts=True)
    sums = map(Border, lengths.tolist(), *(np.bincount(which, row).tolist() for row in np.concatenate(values, 1)))
    borders: dict[int, dict[int, Border]] = {}
    for key, border in zip(keys.tolist(), sums, strict=True):
        first, second = divmod(key, count)
        borders.setdefault(first, {})[second] = borders.setdefault(second, {})[first] = border
    return borders
