"""One rig's way through a model, and everything that is remembered from one of its frames to the next."""

import time
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from msn_core.errors import InputError
from msn_core.modalities import COLOUR
from msn_core.objects.crop import cropped, window_of
from msn_core.objects.history import History
from msn_core.objects.options import Options
from msn_core.objects.result import Result
from msn_core.objects.scene import GRID, Scene
from msn_core.sensors.calibration import Calibration, Placement
from msn_core.sensors.overlap import Overlap
from msn_core.sensors.rig import Rig
from msn_core.sensors.view import Array, shrink

Pictures = Mapping[str, Array | None]


class Model(Protocol):
    """What a stream needs of a `Predictor`."""

    def rig(self, pictures: Pictures, calibration: Calibration | None = None) -> Rig: ...
    def begin(self, rig: Rig, only: Sequence[str], kept: dict[str, Any]) -> Callable[[], Array]: ...


class Stream:
    """Takes one rig's frames in order, from one thread at a time. `Predictor.stream` makes one.

    `calibration` and `options` may be replaced between frames.
    """

    def __init__(self, model: Model, calibration: Calibration, options: Options) -> None:
        self.calibration, self.options = calibration, options
        self._model = model
        self._features: dict[str, Any] = {}
        self._sources: Mapping[str, Hashable] = {}  # The frame and the geometry behind each camera's features.
        self._colour_size: tuple[int, int] | None = None
        self._history, self._overlap = History(), Overlap()

    def __call__(self, *, stamp: float | None = None, pose: Array | None = None, **pictures: Array | None) -> Result:
        """The result for pictures that were taken together, at `stamp` seconds. They are as a `Predictor` takes them.

        `pose` is a 4 x 4 matrix from the reference's optical frame to a fixed one, in which the objects are placed.

        Raises:
            InputError: There is no picture, or one cannot be used, or the pose cannot.
        """
        result = self.process(pictures, stamp, pose=None if pose is None else _checked(pose))
        _ = result.objects  # Now, since the caller may fill the same arrays with the next frames.
        return result

    def use(self, model: Model) -> None:
        """Go on with another model. What was learnt about the rig stays."""
        if model is not self._model:
            self._model, self._features = model, {}

    def process(
        self,
        pictures: Pictures,
        stamp: float | None = None,
        frame_ids: Mapping[str, Hashable] | None = None,
        only: Sequence[str] = (),
        *,
        pose: Array | None = None,
        afresh: bool = False,
    ) -> Result:
        """As a call, but the result reads `pictures` later, when it is asked for more than the map.

        A camera whose id in `frame_ids` is the same as last time is not prepared or encoded again.
        With `only`, the other cameras still place the map and its objects, but the network does not see them.
        With `afresh`, the map is not blended with the last. Ids last only if the objects are asked for.
        """
        start, whole, crop = time.perf_counter(), self._rig(pictures), self.options.workspace.crop
        rig = cropped(whole, crop)
        cameras = tuple(only or rig.pictures)
        frames = {name: frame for name, frame in (frame_ids or {}).items() if name in cameras}
        sources = {name: (frame, rig.geometry(name), crop) for name, frame in frames.items()}
        unchanged = [name for name in self._features if name in sources and sources[name] == self._sources.get(name)]
        self._features, self._sources = {name: self._features[name] for name in unchanged}, sources
        encoded = tuple(name for name in cameras if name not in self._features)
        finish = self._model.begin(rig, cameras, self._features)
        whole.strays, cameras = rig.strays, tuple(name for name in cameras if name not in rig.strays)
        begun = time.perf_counter()
        others = {name: features.view.pixels for name, features in self._features.items() if name in cameras}
        picture = others.pop(rig.reference) if rig.reference in others else rig.view(rig.reference, GRID).pixels
        scene = Scene(rig, window_of(crop, whole.size), shrink(picture, GRID), stamp, pose, others)
        needs_flow = self.options.smoothing or self._history.tracking
        step = self._history.step(scene, afresh=afresh or not needs_flow)  # While the encoders run.
        resumed, raw = time.perf_counter(), finish()
        milliseconds = (begun - start + time.perf_counter() - resumed) * 1000
        steady, find = self._history.advance(raw, scene, step, self.options)
        return Result(whole, scene, steady, raw, self.options, cameras, encoded, milliseconds, find)

    def _rig(self, pictures: Pictures) -> Rig:
        """Homographies lead to the colour camera's pixels, so its size is needed even while it is absent."""
        calibration = dict(self.calibration)
        if self._colour_size and pictures.get(COLOUR) is None:
            calibration[COLOUR] = replace(calibration.get(COLOUR, Placement()), size=self._colour_size)
        rig = self._model.rig(pictures, calibration)
        rig.overlap = self._overlap
        if COLOUR in rig.pictures:
            self._colour_size = rig.size_of(COLOUR)
        return rig


def _checked(pose: Array) -> Array:
    matrix = np.array(pose, np.float64)
    rigid = matrix.shape == (4, 4) and np.isfinite(matrix).all() and np.allclose(matrix[3], (0, 0, 0, 1))
    if not (rigid and np.allclose(matrix[:3, :3] @ matrix[:3, :3].T, np.eye(3), atol=0.02)):
        raise InputError(
            "a pose is a 4 x 4 matrix with a rotation, a translation in its last column, and 0 0 0 1 below"
        )
    return matrix
