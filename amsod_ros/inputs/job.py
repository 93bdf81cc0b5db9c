"""What the inputs hand on."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from amsod_ros.config.settings import Settings
from amsod_ros.inputs.camera_info import calibrate
from amsod_ros.inputs.frames import Frame, FrameSet
from msn_core import Lens, Placement
from msn_core.modalities import COLOUR
from msn_core.sensors.view import Array

_OPTICAL_TO_X_FORWARD = np.array([[0.0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]])


@dataclass(frozen=True)
class Job(FrameSet):
    """A set with all that its result depends on, as it stood when the set was matched. No later change reaches it."""

    settings: Settings
    lenses: Mapping[str, Lens | None]  # From camera_info topics and calibration files.
    extrinsics: Mapping[str, tuple[float, ...]] = field(default_factory=dict)  # Cameras' poses from TF.
    pose: Array | None = None  # From the reference's optical frame to the one that the robot moves in.
    triggered: bool = False

    @property
    def calibration(self) -> dict[str, Placement]:
        known = {camera: calibrate(self.settings, self.lenses, camera) for camera in (COLOUR, *self.frames)}
        for camera, frame in self.frames.items():
            if frames_differ(frame_id(frame), frame_id(self.reference)):
                known[camera] = replace(known[camera], apart=True)
        return known | {camera: replace(known[camera], pose=pose) for camera, pose in self.extrinsics.items()}

    def axes(self, frame: Frame) -> Array:
        """From a camera's optical frame to its header's. REP 103 has `optical` in the names of optical frames."""
        x_forward = self.settings.frame_axes == "x_forward" and "optical" not in frame_id(frame).lower()
        return _OPTICAL_TO_X_FORWARD if x_forward else np.eye(4)


def frames_differ(first: str, second: str) -> bool:
    """An empty frame id says nothing."""
    return len({first, second} - {""}) == 2


def frame_id(frame: Frame) -> str:
    return frame.header.frame_id if frame.header else ""
