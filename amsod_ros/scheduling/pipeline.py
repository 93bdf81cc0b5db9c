"""From a job to its result. The node, `amsod bag` and `amsod predict` all go through here."""

from dataclasses import dataclass
from typing import Any

from amsod_ros.inputs.job import Job
from msn_core.modalities import Subset
from msn_core.objects.find import SalientObject
from msn_core.objects.result import Options, Result
from msn_core.stream import Stream


def run_job(stream: Stream, job: Job, only: Subset = ()) -> Result:
    stream.calibration, stream.options = job.calibration, Options(job.settings.threshold, job.settings.min_area)
    pictures = {name: frame.picture for name, frame in job.frames.items()}
    return stream.process(pictures, job.reference.stamp, {name: f.serial for name, f in job.frames.items()}, only)


@dataclass(frozen=True)
class Delivery:
    """What the worker hands to the outputs."""

    job: Job
    result: Result
    masks_per_second: float

    @property
    def header(self) -> Any:
        return self.job.reference.header

    @property
    def objects(self) -> list[SalientObject]:
        """Along the axes of the header's frame. REP 103 has `optical` in the names of optical frames."""
        x_forward = self.job.settings.frame_axes == "x_forward" and "optical" not in self.header.frame_id.lower()
        return [found.x_forward() if x_forward else found for found in self.result.objects]
