"""What the inputs hand on."""

from collections.abc import Mapping
from dataclasses import dataclass

from amsod_ros.config.settings import Settings
from amsod_ros.inputs.camera_info import calibrate
from amsod_ros.inputs.frames import FrameSet
from msn_core import Lens, Placement
from msn_core.modalities import COLOUR


@dataclass(frozen=True)
class Job(FrameSet):
    """A set with all that its result depends on, as it stood when the set was matched. No later change reaches it."""

    settings: Settings
    lenses: Mapping[str, Lens | None]  # From camera_info topics.

    @property
    def calibration(self) -> dict[str, Placement]:
        return {camera: calibrate(self.settings, self.lenses, camera) for camera in (COLOUR, *self.frames)}
