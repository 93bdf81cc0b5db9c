"""Gives each job what TF knows of its cameras: where they are on the robot, and where the robot is."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
from pytransform3d.rotations import euler_from_matrix

from amsod_ros.conditions import Condition, Finding
from amsod_ros.inputs.frames import Frame
from amsod_ros.inputs.job import Job, frame_id, frames_differ
from amsod_ros.inputs.transforms import NoTransformError, TransformTree
from msn_core.modalities import COLOUR
from msn_core.sensors.view import Array

# A mask never waits for TF. Registration and tracking make do with a link that is up to this many seconds late.
STALE_SECONDS = 0.1


class Locator:
    """`finding` says which camera's extrinsics the last job lacked, if any."""

    def __init__(self) -> None:
        self.tree = TransformTree()
        self.finding: Finding | None = None
        self._colour: Frame | None = None  # Poses are given in its frame, also while it is absent.

    def locate(self, job: Job) -> Job:
        self._colour = job.frames.get(COLOUR, self._colour)
        return replace(job, extrinsics=self._extrinsics(job), pose=self._pose(job))

    def _extrinsics(self, job: Job) -> dict[str, tuple[float, ...]]:
        """For each camera that a lens registers, and that has no pose of its own."""
        calibration, poses, self.finding = job.calibration, {}, None
        anchor = self._colour or job.reference
        for name, frame in job.frames.items():
            own = calibration[name]
            if own.pose or own.homography or not own.lens or not frames_differ(frame_id(frame), frame_id(anchor)):
                continue
            try:
                between = self.tree.lookup(frame_id(anchor), frame_id(frame), job.reference.stamp, STALE_SECONDS)
            except NoTransformError as error:
                if len(job.frames) > 1:
                    frames = {"source": frame_id(frame), "target": frame_id(anchor)}
                    self.finding = Condition.NO_EXTRINSICS.of(camera=name, cause=str(error), **frames)
                continue
            matrix = calibration[anchor.camera].to_colour() @ job.axes(anchor).T @ between @ job.axes(frame)
            # Rounded, so that a rigid mounting gives the same registration, which is cached, every time.
            poses[name] = tuple(np.round([*matrix[:3, 3], *euler_from_matrix(matrix[:3, :3], 0, 1, 2, True)], 6))
        return poses

    def _pose(self, job: Job) -> Array | None:
        reference = job.reference
        if fixed := self.tree.fixed_frame(frame_id(reference)):
            with suppress(NoTransformError):  # The tracker then goes by the pictures alone.
                return self.tree.lookup(fixed, frame_id(reference), reference.stamp, STALE_SECONDS) @ job.axes(
                    reference
                )
        return None
