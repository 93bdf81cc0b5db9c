"""From a job to its result. The node, `amsod bag` and `amsod predict` all go through here."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from amsod_ros.conditions import Finding
from amsod_ros.inputs.job import Job
from msn_core.modalities import Subset
from msn_core.objects.result import Result
from msn_core.objects.salient import SalientObject
from msn_core.sensors.view import Array
from msn_core.stream import Stream


def run_job(stream: Stream, job: Job, only: Subset = ()) -> Result:
    stream.calibration, stream.options = job.calibration, job.settings.options
    pictures = {name: frame.picture for name, frame in job.frames.items()}
    serials = {name: frame.serial for name, frame in job.frames.items()}
    # Between two triggers, the robot has moved what it asked about.
    afresh = job.triggered and not job.settings.continuous
    return stream.process(pictures, job.reference.stamp, serials, only, pose=job.pose, afresh=afresh)


@dataclass(frozen=True)
class Delivery:
    """What the worker hands to the outputs.

    Attributes:
        to_target: From the header's frame to `target_frame`, once that has been looked up.
        missing: Why it could not be.
    """

    job: Job
    result: Result
    masks_per_second: float = 0.0
    to_target: Array | None = None
    missing: Finding | None = None

    @property
    def header(self) -> Any:
        return self.job.reference.header

    @property
    def frame_id(self) -> str:
        """The frame of `placed`."""
        return self.job.settings.target_frame or self.header.frame_id

    @cached_property
    def objects(self) -> list[SalientObject]:
        """In the header's frame."""
        axes = self.job.axes(self.job.reference)
        return self.result.seen if np.array_equal(axes, np.eye(4)) else [one.moved(axes) for one in self.result.seen]

    @cached_property
    def placed(self) -> list[SalientObject]:
        if not self.job.settings.target_frame:
            return self.objects
        assert self.to_target is not None
        return [found.moved(self.to_target) for found in self.objects]
