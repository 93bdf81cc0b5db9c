"""Where each camera is."""

from collections.abc import Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from msn_core.errors import InputError
from msn_core.sensors.ignore import IgnoreMask
from msn_core.sensors.lens import Lens
from msn_core.sensors.view import Array


@dataclass(frozen=True)
class Placement:
    """What is known about one camera. Every part is optional.

    Attributes:
        pose: The camera's optical frame in the colour camera's: x, y, z in metres, then roll, pitch, yaw
            in radians about the fixed x, y and z axes.
        homography: Nine numbers, row by row, that take this camera's pixels to the colour camera's.
            It takes the place of `lens` and `pose`.
        size: The picture's width and height. Only the colour camera's is used, to read homographies
            while that camera is absent.
        ignore: Where the camera sees the robot itself.
        in_metres: Its floats are metres, however large, and not millimetres.
        apart: It is a separate device, so with nothing to register it, it is used only while it seems to line up.
    """

    lens: Lens | None = None
    pose: tuple[float, ...] = ()
    homography: tuple[float, ...] = ()
    size: tuple[int, int] | None = None
    ignore: IgnoreMask | None = None
    in_metres: bool = False
    apart: bool = False

    def __post_init__(self) -> None:
        for name, count, what in (("pose", 6, "x, y, z, roll, pitch, yaw"), ("homography", 9, "row by row")):
            numbers = tuple(map(float, np.ravel(getattr(self, name))))
            object.__setattr__(self, name, numbers)
            if len(numbers) not in (0, count) or not np.isfinite(numbers).all():
                raise InputError(f"a {name} is {count} finite numbers ({what}), not {list(numbers)}")
        if self.homography and np.linalg.matrix_rank(np.reshape(self.homography, (3, 3))) < 3:
            raise InputError(f"the homography {list(self.homography)} cannot be inverted")

    def to_colour(self) -> Array:
        """The 4 x 4 matrix that takes points from this camera's frame to the colour camera's."""
        matrix = np.eye(4)
        if self.pose:
            roll, pitch, yaw = (cv2.Rodrigues(turn)[0] for turn in np.diag(self.pose[3:]))
            matrix[:3, :3], matrix[:3, 3] = yaw @ pitch @ roll, self.pose[:3]
        return matrix


def lends_lens(depth: Placement, reference: Placement) -> bool:
    """Whether a depth camera has a lens that can stand in for the reference's, since nothing says that they differ."""
    return bool(depth.lens) and not (any(depth.pose) or depth.homography or reference.homography)


Calibration = Mapping[str, Placement]
