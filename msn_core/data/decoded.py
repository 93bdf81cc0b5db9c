"""Training pictures, kept decoded in memory."""

from collections.abc import Iterable
from pathlib import Path

import cv2

from msn_core.data.sets import MASK, read_role
from msn_core.sensors.colour import to_rgb8
from msn_core.sensors.depth import densify, single_channel
from msn_core.sensors.prepare import check_picture
from msn_core.sensors.telemetry import drop_telemetry
from msn_core.sensors.view import Array

LONGEST_SIDE = 640


class Decoded:
    """Pictures stay until `room` bytes are taken: all come round equally often, so none is evicted."""

    def __init__(self, room: int = 0) -> None:
        self._room, self.full = room, False
        self._kept: dict[tuple[str, Path], Array] = {}

    def load(self, role: str, path: Path, scene: Iterable[Path], near_dark: bool) -> Array:
        """`role` is a camera's kind, or MASK. `scene` is the files that belong with it."""
        if (picture := self._kept.get((role, path))) is None:
            picture = _read(role, path, scene, near_dark)
            self.full |= picture.nbytes > self._room
            if not self.full:
                self._kept[role, path], self._room = picture, self._room - picture.nbytes
        return picture


def _read(role: str, path: Path, scene: Iterable[Path], near_dark: bool) -> Array:
    picture = read_role(role, path, scene, near_dark)
    if role != MASK:
        picture = check_picture(role, picture)  # type: ignore[arg-type]
    if role == "thermal":
        picture = drop_telemetry(picture)
    elif role == "depth":
        picture = densify(single_channel(picture))
    elif role != MASK:
        picture = to_rgb8(picture)
    scale = LONGEST_SIDE / max(picture.shape[:2])
    method = cv2.INTER_NEAREST if role == "depth" else cv2.INTER_AREA
    return picture if scale >= 1 else cv2.resize(picture, None, fx=scale, fy=scale, interpolation=method)
