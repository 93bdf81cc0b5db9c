"""Things on a table, drawn by casting rays, and a model that marks them by their colour.

The table is the plane z = 0 of a world with z up.
"""

from types import SimpleNamespace
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from msn_core import Placement
from msn_core.objects.options import Options
from msn_core.sensors.registration import grid
from msn_core.sensors.rig import Rig
from msn_core.stream import Stream
from support import scenes

LENS = scenes.lens(60)
RED = (220, 50, 40)


class Ball(NamedTuple):
    x: float
    y: float
    radius: float = 0.04
    colour: tuple = RED

    @property
    def centre(self):
        return np.array([self.x, self.y, self.radius])

    def hit(self, origin, rays):
        offset, squares = origin - self.centre, np.square(rays).sum(1)
        half = rays @ offset
        room = half**2 - squares * (offset @ offset - self.radius**2)
        return np.where(room > 0, (-half - np.sqrt(room.clip(0))) / squares, np.inf)


class Block(NamedTuple):
    x: float
    y: float
    size: tuple
    yaw: float = 0.0
    colour: tuple = RED

    @property
    def centre(self):
        return np.array([self.x, self.y, self.size[2] / 2])

    def hit(self, origin, rays):
        turn = Rotation.from_euler("z", self.yaw).as_matrix()
        ends = [(side * np.array(self.size) - (origin - self.centre) @ turn) / (rays @ turn) for side in (-0.5, 0.5)]
        near, far = np.minimum(*ends).max(1), np.maximum(*ends).min(1)
        return np.where(near < far, near, np.inf)


def camera_pose(x=0.0, yaw=0.0, back=0.7, height=0.5):
    """From the optical frame of a camera that looks down at the origin, until it is moved or turned."""
    pose = np.eye(4)
    pose[:3, :3] = Rotation.from_euler("xz", (-np.pi / 2 - np.arctan2(height, back), yaw)).as_matrix()
    pose[:3, 3] = x, -back, height
    return pose


def photograph(things, pose=None, lens=LENS, seed=0):
    """The colour and depth pictures, and each pixel's thing, counted from 1."""
    pose, shape = camera_pose() if pose is None else pose, (lens.height, lens.width)
    rays = lens.rays((np.indices(shape)[::-1].reshape(2, -1).T + 0.5) / shape[::-1]) @ pose[:3, :3].T
    hits = np.array([-pose[2, 3] / rays[:, 2].clip(max=-0.02), *(thing.hit(pose[:3, 3], rays) for thing in things)])
    which, depth = hits.argmin(0), hits.min(0)
    x, y, _ = (pose[:3, 3] + rays * depth[:, None]).T
    grain = 130 + 25 * np.sin(31 * x + 3 * np.sin(17 * y)) * np.cos(23 * y)
    rgb = np.where(which[:, None], np.array([RED, *(thing.colour for thing in things)])[which], grain[:, None])
    millimetres = depth * 1000 + 0.7 * np.random.default_rng(seed).standard_normal(len(depth))
    pictures = {"rgb": rgb.reshape(*shape, 3).astype(np.uint8), "depth": millimetres.reshape(shape).astype(np.uint16)}
    return pictures, which.reshape(shape)


class ColourModel:
    """Marks what is coloured, or hot. `edit` changes its map, as a network's mistakes would."""

    def __init__(self, edit=lambda saliency: saliency, side=224, watched=None):
        self.edit, self.side, self.watched = edit, side, watched

    def rig(self, pictures, calibration=None):
        return Rig(pictures, calibration or {})

    def begin(self, rig, only, kept):
        watched = self.watched or rig.reference
        view = rig.view(watched, self.side)
        kept[watched] = SimpleNamespace(view=view)
        marked = np.ptp(view.pixels, axis=2) > 80 if watched == "rgb" else view.pixels[..., 0] > 128
        return lambda: self.edit(marked.astype(np.float32) * 0.99)


def lumped(saliency):
    """One region around everything, with the table between."""
    hull = cv2.convexHull((grid(len(saliency))[saliency.ravel() > 0.5] * len(saliency)).astype(np.int32))
    return cv2.fillConvexPoly(np.zeros_like(saliency), hull, 0.99)


def stream(model=None, calibration=None, **options):
    return Stream(model or ColourModel(), calibration or {"rgb": Placement(LENS)}, Options(**options))
