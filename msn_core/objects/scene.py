"""What one frame gives the object finder."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from msn_core.objects.crop import Window
from msn_core.objects.motion import SIDE, Change, Motion
from msn_core.sensors.lens import Lens
from msn_core.sensors.prepare import handling
from msn_core.sensors.registration import ASSUMED_METRES, Pair, grid_rays
from msn_core.sensors.rig import Rig
from msn_core.sensors.view import Array, shrink

# Objects are found on a square grid of this side, whatever the network's.
GRID = 224


class Glimpse(NamedTuple):
    """What the next frame needs of a scene. It lets the cameras' full-size pictures go."""

    reference: str
    pair: Pair  # Of the reference with itself.
    window: Window
    stamp: float | None
    pose: Array | None
    lens: Lens | None
    others: Mapping[str, Array]
    thumbnails: Mapping[str, Array]


@dataclass(frozen=True, eq=False)
class Scene:
    """One frame. Its arrays lie on the grid, which spans the rig's reference picture.

    Attributes:
        rig: The cameras, cut down to the workspace's crop.
        window: Left, top, width and height of that crop in the whole picture's pixels.
        picture: The reference as the network saw it.
        pose: From the reference's optical frame to a fixed one.
        others: The other cameras as the network saw them, each at its own size.
    """

    rig: Rig
    window: Window
    picture: Array
    stamp: float | None = None
    pose: Array | None = None
    others: Mapping[str, Array] = field(default_factory=dict)

    @cached_property
    def glimpse(self) -> Glimpse:
        reference = self.rig.reference
        thumbnails = {reference: shrink(self.picture, SIDE)}
        for name, picture in self.others.items():
            small = shrink(picture, SIDE)
            # Depth's last channel is its relief, which is mostly noise here.
            thumbnails[name] = small.take((0, 0, 0), 2) if handling(self.rig.kinds[name]).measures else small
        pair = self.rig.pair(reference)
        return Glimpse(reference, pair, self.window, self.stamp, self.pose, self.lens, self.others, thumbnails)

    def changes_since(self, last: Glimpse) -> list[Change]:
        """For each camera that has a new frame, the reference first."""
        names = [name for name, picture in self.others.items() if picture is not last.others.get(name, picture)]
        return [Change(self.glimpse.thumbnails[name], last.thumbnails[name]) for name in (self.rig.reference, *names)]

    @property
    def colours(self) -> Array:
        """The picture, or black if it shows depth or heat."""
        return np.zeros_like(self.picture) if handling(self.rig.kinds[self.rig.reference]).measures else self.picture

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

    def motion_since(self, last: Glimpse) -> Motion | None:
        """How the picture must have moved, if both poses are known and only the camera has moved."""
        if self.pose is None or last.pose is None or not (self.lens and last.lens):
            return None
        if np.array_equal(self.pose, last.pose) and self.lens == last.lens:
            return None
        metres = np.zeros((1, 1), np.float32) if self.metres is None else self.metres
        metres = cv2.resize(metres, (SIDE // 2,) * 2, interpolation=cv2.INTER_NEAREST_EXACT)
        metres[metres == 0] = metres[metres > 0].mean() if metres.any() else ASSUMED_METRES
        points = grid_rays(self.lens, len(metres)) * metres.reshape(-1, 1)
        points = cv2.transform(points[None], np.linalg.solve(last.pose, self.pose)[:3])[0]
        return Motion(last.lens.project(points).reshape(*metres.shape, 2))

    def project(self, position: Array) -> Array:
        """Where a position in the fixed frame is in the picture."""
        assert self.lens
        return self.lens.project(self.from_fixed(position)[None])[0]

    def to_fixed(self, position: Array) -> Array:
        """Without a pose, the camera's own frame stands in for the fixed one."""
        return position if self.pose is None else self.pose[:3, :3] @ position + self.pose[:3, 3]

    def from_fixed(self, position: Array) -> Array:
        return position if self.pose is None else self._from_fixed[:3, :3] @ position + self._from_fixed[:3, 3]

    @cached_property
    def _from_fixed(self) -> Array:
        assert self.pose is not None
        return np.linalg.inv(self.pose)
