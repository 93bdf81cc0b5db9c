"""What flows from the cameras to the network."""

import math
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from msn_core.sensors.view import Array


@dataclass(frozen=True, eq=False)
class Frame:
    camera: str
    picture: Array
    stamp: float  # Seconds on the camera's own clock, with its time_offset added.
    arrival: float  # Seconds on a steady clock.
    header: Any = None
    lossy: bool = False  # It came as a JPEG.
    age: float = math.nan  # On arrival, by the clock of the node or of a bag's recorder.
    serial: int = field(default_factory=count().__next__)


@dataclass(frozen=True)
class FrameSet:
    """Frames that show one moment, the reference first. Within an epoch, its stamps never go back."""

    frames: dict[str, Frame]
    epoch: int

    @property
    def reference(self) -> Frame:
        return next(iter(self.frames.values()))
