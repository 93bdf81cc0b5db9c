"""What one frame gives the object finder."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from msn_core.objects.crop import Window
from msn_core.objects.motion import SIDE, Motion
from msn_core.sensors.lens import Lens
from msn_core.sensors.registration import ASSUMED_METRES, grid_rays
from msn_core.sensors.rig import Rig
from msn_core.sensors.view import Array, shrink

# Objects are found on a square grid of this side, whatever the network's.
GRID = 224


@dataclass(frozen=True, eq=False)
class Scene:
    """One frame. Its arrays lie on the grid, which spans the rig's reference picture.

    Attributes:
        rig: The cameras, cut down to the workspace's crop.
        window: Left, top, width and height of that crop in the whole picture's pixels.
        picture: The reference as the network saw it.
        pose: From the reference's optical frame to a fixed one.
    """

    rig: Rig
    window: Window
    picture: Array
    stamp: float | None = None
    pose: Array | None = None

    @cached_property
    def thumbnail(self) -> Array:
        return shrink(self.picture, SIDE)

    @cached_property
    def metres(self) -> Array | None:
        """Depth, with 0 where unknown."""
        return self.rig.depth(GRID)

    @cached_property
    def lens(self) -> Lens | None:
        return self.rig.lens

    @property
    def cell(self) -> float:
        """The width of a cell at a distance of 1. Without a lens, the view is taken to be 53 degrees wide."""
        lens = self.lens
        return float(np.sqrt(lens.width * lens.height / (lens.fx * lens.fy)) if lens else 1) / GRID

    def motion_since(self, last: "Scene") -> Motion | None:
        """How the picture must have moved, if both poses are known and only the camera has moved."""
        if self.pose is None or last.pose is None or not (self.lens and last.lens):
            return None
        if np.array_equal(self.pose, last.pose) and self.lens == last.lens:
            return None
        metres = np.zeros((1, 1), np.float32) if self.metres is None else self.metres
        metres = cv2.resize(metres, (SIDE // 2,) * 2, interpolation=cv2.INTER_NEAREST_EXACT)
        metres[metres == 0] = metres[metres > 0].mean() if metres.any() else ASSUMED_METRES
        points = grid_rays(self.lens, len(metres)) * metres.reshape(-1, 1)
        points = cv2.transform(points[None], (last._from_fixed @ self.pose)[:3])[0]
        return Motion(last.lens.project(points).reshape(*metres.shape, 2))

    def project(self, position: Array) -> Array:
        """Where a position in the fixed frame is in the picture."""
        assert self.lens
        return self.lens.project((self._from_fixed @ [*position, 1])[None, :3])[0]

    @cached_property
    def _from_fixed(self) -> Array:
        assert self.pose is not None
        return np.linalg.inv(self.pose)
