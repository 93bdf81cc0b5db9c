"""An object in space: its points, a position within it, and a box turned to fit it."""

import itertools
import math
from typing import NamedTuple

import cv2
import numpy as np

from msn_core.sensors.view import Array

# An object is placed only if this many of its cells, and this share of them, have depth.
LEAST_POINTS = 8
LEAST_MEASURED = 0.05
# Its surface ends where a hundredth of its points spreads over this share of its distance.
GAP = 0.02
SAMPLES = 400
# A box stands on the supporting surface unless another is this much smaller.
UPRIGHT_BIAS = 1.5
_TURNS = np.array(
    [
        turn
        for order in itertools.permutations(np.eye(3))
        for signs in itertools.product((1, -1), repeat=3)
        if np.linalg.det(turn := np.array(order) * signs) > 0
    ]
)


class Cuboid(NamedTuple):
    """A box around the surface that the camera sees. The columns of `rotation` are the axes that `size` is along."""

    centre: tuple[float, ...]
    size: tuple[float, ...]
    rotation: Array

    @property
    def orientation(self) -> tuple[float, ...]:
        """The rotation as a quaternion: x, y, z, w."""
        turn = cv2.Rodrigues(self.rotation)[0].ravel()
        angle = float(np.linalg.norm(turn))
        return *(turn * np.sinc(angle / (2 * math.pi)) / 2).tolist(), math.cos(angle / 2)


def surface(cells: Array, metres: Array) -> Array:
    """Those of an object's cells that have depth, less the background that a mask's edge takes in."""
    distances = metres.take(cells)
    ordered = np.sort(distances[:: 1 + len(cells) // (4 * SAMPLES)])
    ordered = ordered[np.searchsorted(ordered, 0, "right") :]
    if np.count_nonzero(distances) < max(LEAST_POINTS, LEAST_MEASURED * len(cells)) or not len(ordered):
        return cells[:0]
    ordered = ordered[:: 1 + len(ordered) // 100]
    middle = len(ordered) // 2
    gap = GAP * ordered[middle]
    ends = np.flatnonzero(np.diff(ordered) > gap)
    nearest, furthest = ends[ends < middle].max(initial=-1) + 1, ends[ends >= middle].min(initial=len(ordered) - 1)
    return cells[(distances > ordered[nearest] - gap / 2) & (distances < ordered[furthest] + gap / 2)]


def position_within(middle: Array, cells: Array, seen: Array, metres: Array, rays: Array) -> Array:
    """An object's `middle` or, where that is beside it (as with a ring or an L), the nearest place inside it.

    `seen` are those of its `cells` that are on its surface, and `rays` the direction of every cell.
    """
    side = len(metres)
    rows, columns = np.divmod(cells, side)
    top, left = rows.min() - 1, columns.min() - 1
    shape = np.zeros((rows.max() - top + 2, columns.max() - left + 2), np.uint8)
    shape[rows - top, columns - left] = 1
    room = cv2.distanceTransform(shape, cv2.DIST_L2, 3)
    seen = seen[:: 1 + len(seen) // (2 * SAMPLES)]
    rows, columns = np.divmod(seen, side)
    margins, distances = room[rows - top, columns - left], metres.take(seen)
    offsets = np.square(rays[seen] - middle / middle[2]) @ np.ones(3, np.float32)
    best = np.where(margins >= margins.max() / 3, offsets, np.inf).argmin()
    cell = float(np.abs(rays[side // 2 * (side + 1)] - rays[side // 2 * (side + 1) - 1]).max())
    inside = math.sqrt(offsets[best]) < cell * (margins[best] - margins.max() / 3)
    # Behind the surface, but no further than the object is likely to be thick.
    distance = min(max(middle[2], distances[best]), distances[best] * (1 + cell * margins[best] / 2))
    return (middle / middle[2] if inside else rays[seen[best]]) * distance


def fit_cuboid(points: Array, up: Array | None) -> Cuboid:
    """A small box around N x 3 points, turned as little as it can be from their frame's axes.

    Each likely axis is tried in turn, with the smallest rectangle around the points as seen along it.
    """
    sample = points[:: 1 + len(points) // SAMPLES].astype(np.float64)
    sample -= sample.mean(0)
    axes = np.vstack([np.linalg.eigh(sample.T @ sample)[1].T, np.eye(3)[1:], *([] if up is None else [up])])
    frames = np.linalg.svd(axes[:, None])[2]  # Each axis, and then two directions across it.
    seen = sample @ frames[:, 1:].transpose(0, 2, 1) * 1000
    rectangles = [cv2.minAreaRect(outline) for outline in seen.astype(np.float32)]
    sizes = np.column_stack([np.array([sides for _, sides, _ in rectangles]) / 1000, np.ptp(axes @ sample.T, axis=1)])
    # A flat face has no volume, and would win whichever way it were turned.
    volumes = (sizes + 0.05 * np.ptp(sample.T.copy(), axis=1).max()).prod(1)
    volumes[-1] /= 1 if up is None else UPRIGHT_BIAS
    best = volumes.argmin()
    cos, sin = (function(math.radians(rectangles[best][2])) for function in (math.cos, math.sin))
    rotation = (np.array([[0, cos, sin], [0, -sin, cos], [1, 0, 0]]) @ frames[best]).T
    turned = rotation * np.sign(np.linalg.det(rotation)) @ _TURNS
    rotation = turned[np.trace(turned, axis1=1, axis2=2).argmax()]
    along = np.sort(rotation.T @ points.T)
    low, high = along[:, len(points) // 200], along[:, -1 - len(points) // 200]
    return Cuboid(tuple((rotation @ (low + high) / 2).tolist()), tuple((high - low).tolist()), rotation)
