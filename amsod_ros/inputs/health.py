"""Whether one camera's frames are fit to use."""

from enum import Enum

import cv2
import numpy as np

from amsod_ros.inputs.frames import Frame
from msn_core.modalities import Kind
from msn_core.sensors.colour import to_rgb8
from msn_core.sensors.depth import has_depth
from msn_core.sensors.prepare import prepare
from msn_core.sensors.view import Array

SILENT_AFTER_PERIODS, SILENT_AFTER_SECONDS = 3, 0.25
FROZEN_AFTER_PERIODS = 2
# Frames in a row before a verdict changes, so that a flaky camera does not flicker in and out.
CONVINCING = 3
DARK_BELOW, LIGHT_ABOVE = 10, 16
MOVED_LEVELS, MOVED_SHARE = 24, 0.002
# A repeated picture is right again once the scene has been back as it was for this long.
THAW_SECONDS = 1.5


class State(Enum):
    OK = "ok"
    ABSENT = "absent"  # No good frame yet, or none lately. `findings` says which, and why.
    RECOVERING = "recovering"
    FROZEN = "frozen"
    NO_DEPTH = "no valid depth"


# Frames do come, so such a camera still serves when there is no better one.
DOUBTFUL = (State.RECOVERING, State.NO_DEPTH, State.FROZEN)


class Health:
    def __init__(self, kind: Kind) -> None:
        self.kind = kind
        self.heard: float | None = None  # When the last good frame came.
        self.error = ""  # Why the last bad frame could not be read.
        self.error_at = -np.inf
        self.frames = self.bad_frames = 0
        self.dark = False
        self.blank = False  # Its last frame had no depth.
        self.frozen = False
        self.silent = False
        self.still_since: float | None = None  # When the picture that it is now repeating first came.
        self.witnessed: dict[str, Array] = {}  # The other cameras' scenes when the repeats began.
        self.moved: set[str] = set()  # Those of them whose scenes have changed since.
        self._moved_at = -np.inf
        self._owed = 0
        self._no_depth = False
        self._depth_streak = 0

    @property
    def state(self) -> State:
        if not self.live:
            return State.ABSENT
        flags = ((self._no_depth, State.NO_DEPTH), (self.frozen, State.FROZEN), (self._owed > 0, State.RECOVERING))
        return next((state for flag, state in flags if flag), State.OK)

    @property
    def live(self) -> bool:
        return self.heard is not None and not self.silent

    def add(self, frame: Frame, previous: Frame | None) -> None:
        sample = _sample(frame.picture)
        if previous and _same(sample, _sample(previous.picture)) and _same(frame.picture, previous.picture):
            self.still_since = previous.arrival if self.still_since is None else self.still_since
        else:
            self.still_since, self.frozen, self.witnessed, self.moved = None, False, {}, set()
        if self.kind == "depth":
            empty = not has_depth(frame.picture)
            self.blank = empty
            self._depth_streak = self._depth_streak + 1 if empty != self._no_depth else 0
            if self._depth_streak >= CONVINCING or self.heard is None:
                self._no_depth, self._depth_streak = empty, 0
        elif self.kind == "colour":
            self.dark = bool(to_rgb8(sample).mean() < (LIGHT_ABOVE if self.dark else DARK_BELOW))
        self._owed = CONVINCING - 1 if self.silent else max(0, self._owed - 1)
        self.heard, self.silent = frame.arrival, False
        self.frames += 1

    def reject(self, error: str, now: float) -> None:
        self.error, self.error_at = error, now
        self.bad_frames += 1

    def watch(self, witness: Frame, kind: Kind, period: float, *, vouched: bool) -> None:
        """While this camera repeats itself, see whether another camera's scene is still as it was.

        `vouched` says that a third camera stands still too, so that the change is the witness's own.
        """
        if self.still_since is None or self.heard is None:
            return
        scene = cv2.blur(prepare(kind, witness.picture, 64).pixels[..., 0], (3, 3))
        before = self.witnessed.setdefault(witness.camera, scene)
        if np.mean(cv2.absdiff(scene, before) > MOVED_LEVELS) > MOVED_SHARE:
            self._moved_at = witness.arrival
            self.moved.add(witness.camera)
            self.frozen = not vouched and self.heard - self.still_since > (FROZEN_AFTER_PERIODS + 0.5) * period
        elif witness.arrival - self._moved_at > THAW_SECONDS:
            self.frozen = False


def silence_limit(period: float) -> float:
    return max(SILENT_AFTER_SECONDS, SILENT_AFTER_PERIODS * period)


def _sample(picture: Array) -> Array:
    return np.ascontiguousarray(picture[:: max(1, picture.shape[0] // 24), :: max(1, picture.shape[1] // 32)])


def _same(first: Array, second: Array) -> bool:
    """Byte for byte, so that NaN equals NaN."""
    if first.shape != second.shape or first.dtype != second.dtype:
        return False
    a, b = (np.ascontiguousarray(picture).view(np.uint8).reshape(len(picture), -1) for picture in (first, second))
    return cv2.norm(a, b, cv2.NORM_INF) == 0
