"""Splits a saliency map into objects, and places them in space."""

from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from msn_core.sensors.lens import Lens
from msn_core.sensors.registration import grid_rays
from msn_core.sensors.view import Array

MOST_OBJECTS = 64
# An object is placed only if this many of its cells, and this share of them, have depth.
LEAST_POINTS = 8
LEAST_MEASURED = 0.05


@dataclass(frozen=True)
class SalientObject:
    """One connected region of the mask.

    Attributes:
        id: Its number in the result's `instances`, from 1.
        cells: True where it lies on the saliency map's square grid.
        box: Left, top, width and height, in pixels of the mask.
        score: The mean probability inside the object.
        points: N x 3 metres in the mask's optical frame; empty where unknown.
        position: The centre of the box around `points`, or None where unknown.
        size: That box's extent. It spans only the surface that the camera sees.
    """

    id: int
    cells: Array = field(repr=False)
    box: tuple[float, float, float, float]
    score: float
    points: Array = field(repr=False)
    position: tuple[float, ...] | None = None
    size: tuple[float, ...] | None = None

    def x_forward(self) -> "SalientObject":
        """The same object in a frame with x forward, y left and z up, in place of the optical one."""
        if not (self.position and self.size):
            return self
        (right, down, ahead), (width, height, length) = self.position, self.size
        points = self.points[:, (2, 0, 1)] * np.array([1, -1, -1], np.float32)
        return replace(self, points=points, position=(ahead, -right, -down), size=(length, width, height))


def find_objects(
    saliency: Array,
    size: tuple[int, int],
    *,
    threshold: float = 0.5,
    min_area: float = 0.001,
    metres: Array | None = None,
    lens: Lens | None = None,
) -> list[SalientObject]:
    """Connected regions above `threshold` that cover `min_area` of the picture, most salient first.

    `saliency` and `metres` (0 where unknown) lie on one square grid over a picture of `size`.
    """
    side = saliency.shape[0]
    _, labels, stats, _ = cv2.connectedComponentsWithStats((saliency > threshold).astype(np.uint8))
    mass = np.bincount(labels.ravel(), saliency.ravel())
    large = [label for label in np.argsort(-mass) if label and stats[label, cv2.CC_STAT_AREA] >= min_area * side**2]
    objects = []
    for number, label in enumerate(large[:MOST_OBJECTS], 1):
        left, top, width, height = (stats[label, :4] * (*size, *size) / side).tolist()
        box, score = (left, top, width, height), float(mass[label] / stats[label, cv2.CC_STAT_AREA])
        cells = labels == label
        points = np.empty((0, 3), np.float32) if metres is None or lens is None else _surface(cells, metres, lens)
        position = extent = None
        if len(points):
            low, high = np.quantile(points, (0.005, 0.995), axis=0)
            position, extent = tuple(((low + high) / 2).tolist()), tuple((high - low).tolist())
        objects.append(SalientObject(number, cells, box, score, points, position, extent))
    return objects


def _surface(inside: Array, metres: Array, lens: Lens) -> Array:
    """The object's points, less the background that a mask's edge takes in."""
    cells = np.flatnonzero(inside & (metres > 0))
    if len(cells) < max(LEAST_POINTS, LEAST_MEASURED * inside.sum()):
        return np.empty((0, 3), np.float32)
    distances = metres.ravel()[cells]
    middle = np.sort(distances)[len(cells) // 2]
    offsets = np.abs(distances - middle)
    near = offsets <= max(5 * float(np.median(offsets)), 0.02 * float(middle))
    return grid_rays(lens, metres.shape[0])[cells[near]] * distances[near, None]
