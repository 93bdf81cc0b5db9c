"""What a stream remembers of its last frames: the picture, the mask and the tracks."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from msn_core.objects.find import Found, find_objects
from msn_core.objects.motion import SIDE, Flow, Motion, belies
from msn_core.objects.options import Options
from msn_core.objects.scene import Glimpse, Scene
from msn_core.objects.steady import Steadier
from msn_core.objects.track import Step, Tracker
from msn_core.sensors.registration import fixed_places
from msn_core.sensors.view import Array

# Frames that are further apart than this many seconds are not blended.
LONG_GAP = 0.5
# Frames with no stamps, or with the same one, are taken to be this far apart.
USUAL_PERIOD = 1 / 30


class Advance(NamedTuple):
    steady: Array
    find: Callable[[], Found]  # Call it once at most, and before the next frame, or its ids are its own.


class History:
    def __init__(self) -> None:
        self._flow, self._steadier, self._tracker = Flow(), Steadier(), Tracker()
        self._last: Glimpse | None = None
        self._tracked_with: Options | None = None  # None unless the last frame's objects were asked for.
        self.tracking = False  # Whether any frame's were.

    def advance(self, raw: Array, scene: Scene, step: Step, options: Options) -> Advance:
        steady = scene.rig.hide_ignored(self._steadier(raw, step.motion, options.smoothing))  # Flow may lead there.
        if self._tracked_with != options:  # No change is then held back.
            step = step._replace(motion=Motion(step.motion.places))
        self._last, self._tracked_with = scene.glimpse, None
        return Advance(steady, partial(self._find, raw, steady, scene, step, options))

    def _find(self, raw: Array, steady: Array, scene: Scene, step: Step, options: Options) -> Found:
        newest = scene.glimpse is self._last
        if newest:
            self._tracked_with, self.tracking = options, True
        return find_objects(raw, steady, scene, step, self._tracker if newest else Tracker(), options)

    def step(self, scene: Scene, *, afresh: bool = False) -> Step:
        """For `advance`. Its motion has no error, which starts the mask afresh, after a cut, a gap or a new view."""
        last = self._last
        if last is None:
            return Step(Motion.none(), USUAL_PERIOD)
        seconds = (0 if scene.stamp is None or last.stamp is None else scene.stamp - last.stamp) or USUAL_PERIOD
        if (scene.rig.reference, scene.window) != (last.reference, last.window):
            places = fixed_places(scene.glimpse.pair._replace(camera=last.pair.camera, size=last.pair.size), SIDE)
            return Step(Motion.none() if places is None else Motion(places), USUAL_PERIOD, same_look=False)
        if seconds < 0:
            self._tracker.forget()
            return Step(Motion.none(), USUAL_PERIOD)
        expected, changes = scene.motion_since(last), scene.changes_since(last)
        if expected and belies(changes, expected):
            expected = None
        motion = self._flow(changes, expected) if seconds <= LONG_GAP and not afresh else None
        return Step(motion or expected or Motion.none(), seconds, posed=expected is not None)
