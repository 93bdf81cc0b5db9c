"""How a camera sees: from places in its picture to directions, and back."""

import math
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from msn_core.errors import InputError
from msn_core.sensors.intrinsics import Intrinsics
from msn_core.sensors.view import Array

_COEFFICIENTS = {"plumb_bob": (0, 4, 5, 8, 12, 14), "rational_polynomial": (0, 4, 5, 8, 12, 14), "equidistant": (4,)}
_TABLE_SIDE = 256


@dataclass(frozen=True)
class Lens:
    """Intrinsics, as in `sensor_msgs/CameraInfo`.

    Places in a picture are given as fractions of its width and height, so that a lens also serves the
    same camera at another resolution. `cropped` says that the picture is a region of interest, whose centre may lie
    anywhere.
    """

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()
    model: str = "plumb_bob"
    cropped: bool = False

    def __post_init__(self) -> None:
        distortion = tuple(map(float, self.distortion))
        if self.model == "equidistant" and len(distortion) == 8:  # Orbbec keeps the rational model's places.
            distortion = distortion[:2] + distortion[4:6]
        elif self.model == "equidistant" and not any(distortion[4:]):  # RealSense pads with a zero.
            distortion = distortion[:4]
        object.__setattr__(self, "distortion", distortion)
        numbers = [self.width, self.height, self.fx, self.fy, self.cx, self.cy, *self.distortion]
        if not np.isfinite(numbers).all() or min(numbers[:4]) <= 0:
            raise InputError("a lens needs finite numbers, and a positive size and focal length")
        if len(self.distortion) not in _COEFFICIENTS.get(self.model, ()):
            raise InputError(
                f"distortion model {self.model!r} with {len(self.distortion)} coefficients is not supported; "
                "use plumb_bob (5), rational_polynomial (8) or equidistant (4), or a rectified topic"
            )

    @classmethod
    def of(cls, intrinsics: Intrinsics, *, rectified: bool = False) -> "Lens":
        return cls(**intrinsics.lens_fields(rectified=rectified))

    @classmethod
    def from_file(cls, path: Path, *, rectified: bool = False) -> "Lens":
        """Read the YAML that ROS's camera_calibration writes. `rectified` says that the pictures have been."""
        intrinsics = Intrinsics.from_file(path)
        try:
            return cls.of(intrinsics, rectified=rectified)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    def rays(self, places: Array) -> Array:
        """The direction (x, y, 1) in the optical frame that each of N x 2 places looks along."""
        flat: Array = (places * (self.width, self.height) - 0.5 - (self.cx, self.cy)) / (self.fx, self.fy)
        if len(flat) and self._distorts:
            arguments = flat[:, None].astype(np.float64), np.eye(3), np.array(self.distortion)
            if self.model == "equidistant":
                flat = cv2.fisheye.undistortPoints(*arguments)[:, 0]
            else:  # The default of five iterations leaves pixels of error on a wide lens.
                flat = cv2.undistortPointsIter(*arguments, np.eye(3), np.eye(3), (cv2.TERM_CRITERIA_COUNT, 20, 0))[:, 0]
        return np.column_stack([flat, np.ones(len(flat))]).astype(np.float32)

    def project(self, points: Array) -> Array:
        """The place of each of N x 3 points. Those that the lens cannot see land far outside the picture."""
        depth = np.maximum(points[:, 2], 1e-6)
        x, y, hidden = points[:, 0] / depth, points[:, 1] / depth, points[:, 2] <= 0
        if len(points) and self._distorts:
            # Past the picture's corners, a distortion polynomial folds back into it.
            hidden |= np.hypot(x, y) > _reach(self)
            x, y = self._distort(x, y).T
        x = x * np.float32(self.fx / self.width) + np.float32((self.cx + 0.5) / self.width)
        y = y * np.float32(self.fy / self.height) + np.float32((self.cy + 0.5) / self.height)
        x[hidden] = y[hidden] = -9
        return np.stack([x, y], 1).astype(np.float32, copy=False).clip(-9, 9)

    @property
    def _distorts(self) -> bool:
        return self.model == "equidistant" or any(self.distortion)

    def _distort(self, x: Array, y: Array) -> Array:
        if self.model == "equidistant":
            return cv2.fisheye.distortPoints(np.stack([x, y], 1)[:, None], np.eye(3), np.array(self.distortion))[:, 0]
        # In rows, because remap takes no side above 32,767.
        rows, half = (math.ceil(len(x) / _TABLE_SIDE), _TABLE_SIDE), (_TABLE_SIDE - 1) / 2
        across, down = (np.resize((axis * (half / _reach(self)) + half).astype(np.float32), rows) for axis in (x, y))
        return cv2.remap(_table(self), across, down, cv2.INTER_LINEAR).reshape(-1, 2)[: len(x)]


# Cached by value, because each camera_info message makes a new Lens.
@lru_cache(maxsize=16)
def _reach(lens: Lens) -> float:
    """How far from the axis, at unit distance, a lens sees."""
    corners = lens.rays(np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]))[:, :2]
    return 1.05 * float(np.hypot(*corners.T).max())


@lru_cache(maxsize=16)
def _table(lens: Lens) -> Array:
    """Distorted positions over all that a lens sees. `cv2.projectPoints` takes 20 times as long as a look-up."""
    half = (_TABLE_SIDE - 1) / 2
    to_cells = np.array([[half / _reach(lens), 0, half], [0, half / _reach(lens), half], [0, 0, 1]])
    arguments = np.eye(3), np.array(lens.distortion), np.eye(3), to_cells
    return cv2.initUndistortRectifyMap(*arguments, (_TABLE_SIDE, _TABLE_SIDE), cv2.CV_32FC2)[0]
