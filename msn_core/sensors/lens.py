"""How a camera sees: from places in its picture to directions, and back."""

import math
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from msn_core.errors import InputError
from msn_core.sensors.intrinsics import Intrinsics
from msn_core.sensors.tables import kept_while_used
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

    def at(self, size: tuple[int, int]) -> tuple[float, float, float, float]:
        """fx, fy, cx and cy for the same view at another width and height."""
        across, down = size[0] / self.width, size[1] / self.height
        return self.fx * across, self.fy * down, (self.cx + 0.5) * across - 0.5, (self.cy + 0.5) * down - 0.5

    def sees_as(self, other: "Lens") -> bool:
        """Whether the two are one lens, perhaps at two resolutions."""
        alike = (self.model, self.distortion) == (other.model, other.distortion)
        return alike and math.dist(self.at((1, 1)), other.at((1, 1))) < 1e-6

    def rays(self, places: Array) -> Array:
        """The direction (x, y, 1) in the optical frame that each of N x 2 places looks along."""
        if not len(places):
            return np.empty((0, 3), np.float32)
        rays = cv2.transform(places.astype(np.float32, copy=False)[None], np.linalg.inv(_to_places(self)))[0]
        if self._distorts:
            arguments = rays[:, None, :2].astype(np.float64), np.eye(3), np.array(self.distortion)
            if self.model == "equidistant":
                flat = cv2.fisheye.undistortPoints(*arguments)[:, 0]
            else:  # The default of five iterations leaves pixels of error on a wide lens.
                undistort = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)  # OpenCV 4's name, and 5's.
                flat = undistort(*arguments, R=np.eye(3), P=np.eye(3), criteria=(cv2.TERM_CRITERIA_COUNT, 20, 0))[:, 0]
            rays[:, :2] = flat
        return rays

    def project(self, points: Array) -> Array:
        """The place of each of N x 3 points. Those that the lens cannot see land far outside the picture."""
        if not len(points):
            return np.empty((0, 2), np.float32)
        points = points.astype(np.float32, copy=False)[None]
        if not self._distorts:
            places = cv2.perspectiveTransform(points, _to_places(self) @ np.eye(3, 4))[0]
        elif self.model == "equidistant":
            flat = cv2.perspectiveTransform(points, np.eye(3, 4))
            bent = cv2.fisheye.distortPoints(flat, np.eye(3), np.array(self.distortion))
            places = cv2.transform(bent, _to_places(self)[:2])[0]
            places[np.hypot(*flat[0].T) > _reach(self)] = -9
        else:  # In rows, because remap takes no side above 32,767.
            cells = cv2.perspectiveTransform(points, _to_cells(self) @ np.eye(3, 4))
            rows = np.resize(cells, (math.ceil(cells.shape[1] / _TABLE_SIDE), _TABLE_SIDE, 2))
            looked_up = cv2.remap(_table(self), rows, None, cv2.INTER_LINEAR, borderValue=(math.nan,) * 2)  # type: ignore[call-overload]
            places = cv2.patchNaNs(looked_up, -9).reshape(-1, 2)[: cells.shape[1]]
        places[np.flatnonzero(points[0, :, 2] < 1e-6)] = -9
        return places.clip(-9, 9, out=places)

    @property
    def _distorts(self) -> bool:
        return self.model == "equidistant" or any(self.distortion)


def _to_places(lens: Lens) -> Array:
    """From (x, y, 1), once distorted, to fractions of the picture."""
    to_pixels = np.array([[lens.fx, 0, lens.cx + 0.5], [0, lens.fy, lens.cy + 0.5], [0, 0, 1]])
    return to_pixels / [[lens.width], [lens.height], [1]]


def _to_cells(lens: Lens) -> Array:
    """From (x, y, 1) to the lens's table."""
    half = (_TABLE_SIDE - 1) / 2
    return np.array([[half / _reach(lens), 0, half], [0, half / _reach(lens), half], [0, 0, 1]])


# Cached by value, because each camera_info message makes a new Lens.
@lru_cache(maxsize=16)
def _reach(lens: Lens) -> float:
    """How far from the axis, at unit distance, a lens sees."""
    corners = lens.rays(np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]))[:, :2]
    return 1.05 * float(np.hypot(*corners.T).max())


@kept_while_used
def _table(lens: Lens) -> Array:
    """The place of each direction that a lens sees. `cv2.projectPoints` takes 20 times as long as a look-up."""
    arguments = _to_places(lens), np.array(lens.distortion), np.eye(3), _to_cells(lens)
    table = cv2.initUndistortRectifyMap(*arguments, (_TABLE_SIDE, _TABLE_SIDE), cv2.CV_32FC2)[0]
    # Past the picture's corners, a distortion polynomial folds back into it.
    table[np.hypot(*np.indices(table.shape[:2]) - (_TABLE_SIDE - 1) / 2) > _TABLE_SIDE / 2] = math.nan
    return table
