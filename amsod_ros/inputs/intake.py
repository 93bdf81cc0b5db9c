"""Messages in, jobs out: the same for live topics and for bags."""

import math
from typing import Any

from amsod_ros.config.settings import Settings, is_rectified
from amsod_ros.inputs.camera_info import decode_lens
from amsod_ros.inputs.decode import came_lossy, decode_message, stamp_seconds
from amsod_ros.inputs.frames import Frame, FrameSet
from amsod_ros.inputs.job import Job
from amsod_ros.inputs.matcher import Matcher
from msn_core import InputError, Lens


class Intake:
    """Decodes messages and feeds the matcher.

    Attributes:
        lenses: From each camera's camera_info; None from one that is not calibrated.
        lens_errors: Why a camera's camera_info cannot be used.
        resolved: What each image topic of the settings has been remapped to.
    """

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.matcher = Matcher(settings)
        self.lenses: dict[str, Lens | None] = {}
        self.lens_errors: dict[str, str] = {}
        self.resolved: dict[str, str] = {}

    @property
    def known_lenses(self) -> dict[str, Lens | None]:
        """A calibration file takes the place of a camera_info topic."""
        files = self.settings.intrinsics.items()
        return self.lenses | {name: Lens.of(file, rectified=is_rectified(self._topic(name))) for name, file in files}

    def configure(self, settings: Settings) -> None:
        for name, camera in self.settings.cameras.items():
            if camera.base_topic != settings.cameras[name].base_topic:
                self.lenses.pop(name, None)
                self.lens_errors.pop(name, None)
        self.settings = settings
        self.matcher.configure(settings)

    def add_image(self, camera: str, message: Any, now: float, ros_time: float = math.nan) -> list[Job]:
        """A message that cannot be read is noted in the camera's health, and skipped. `now` is on a steady clock."""
        options = self.settings.cameras[camera]
        try:
            picture = decode_message(options.kind, message, options.scale)
        except InputError as error:
            self.matcher.health[camera].reject(str(error), now)
            return []
        stamp = stamp_seconds(message.header) + options.time_offset
        frame = Frame(camera, picture, stamp, now, message.header, came_lossy(message), age=ros_time - stamp)
        return self._jobs(self.matcher.add(frame))

    def poll(self, now: float) -> list[Job]:
        """Call it at the matcher's deadline."""
        return self._jobs(self.matcher.poll(now))

    def add_info(self, camera: str, info: Any) -> None:
        try:
            self.lenses[camera] = decode_lens(info, self._topic(camera))
            self.lens_errors.pop(camera, None)
        except InputError as error:
            self.lenses[camera], self.lens_errors[camera] = None, str(error)

    def _topic(self, camera: str) -> str:
        topic = self.settings.cameras[camera].base_topic
        return self.resolved.get(topic, topic)

    def _jobs(self, sets: list[FrameSet]) -> list[Job]:
        return [Job(matched.frames, matched.epoch, self.settings, self.known_lenses) for matched in sets]
