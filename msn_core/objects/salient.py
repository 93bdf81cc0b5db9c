"""One object in one frame."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import cv2
import numpy as np

from msn_core.objects.solid import Cuboid, fit_cuboid
from msn_core.sensors.view import Array


@dataclass(frozen=True)
class SalientObject:
    """Places are in metres, in the reference camera's optical frame until the object is `moved`.

    Attributes:
        id: From 1 to 65535. It stays with the object from frame to frame.
        score: The mean probability inside the object.
        box: Left, top, width and height, in pixels of the mask.
        position: A place within the object, near its middle; None where unknown.
        distance: How far along the camera's axis that is.
        points: N x 3 on the surface that the camera sees; empty where unknown.
        up: The normal of the table or floor, where one was found.
    """

    id: int
    score: float
    box: tuple[float, ...]
    position: tuple[float, ...] | None = None
    distance: float | None = None
    points: Array = field(default_factory=lambda: np.empty((0, 3), np.float32), repr=False, compare=False)
    up: Array | None = field(default=None, repr=False, compare=False)

    @cached_property
    def cuboid(self) -> Cuboid | None:
        """A box turned to fit `points`."""
        return fit_cuboid(self.points, self.up) if self.position else None

    @property
    def size(self) -> tuple[float, ...] | None:
        return self.cuboid.size if self.cuboid else None

    def moved(self, matrix: Array) -> "SalientObject":
        """The same object in the frame that a 4 x 4 matrix leads to."""
        if not self.position:
            return self
        turn, shift = matrix[:3, :3], matrix[:3, 3]
        return replace(
            self,
            position=tuple((turn @ self.position + shift).tolist()),
            points=cv2.transform(self.points[None], matrix[:3])[0],
            up=None if self.up is None else turn @ self.up,
        )
