"""One rig's way through a model, and everything that is remembered from one of its frames to the next."""

import time
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Protocol

from msn_core.modalities import COLOUR
from msn_core.objects.result import Options, Result
from msn_core.sensors.calibration import Calibration, Placement
from msn_core.sensors.rig import Rig
from msn_core.sensors.view import Array

Pictures = Mapping[str, Array | None]


class Model(Protocol):
    """What a stream needs of a `Predictor`."""

    def rig(self, pictures: Pictures, calibration: Calibration | None = None) -> Rig: ...
    def infer(self, rig: Rig, only: Sequence[str] = (), kept: dict[str, Any] | None = None) -> Array: ...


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

    def __call__(self, *, stamp: float | None = None, **pictures: Array | None) -> Result:
        """The result for pictures that were taken together, at `stamp` seconds. They are as a `Predictor` takes them.

        Raises:
            InputError: There is no picture, or one cannot be used.
        """
        result = self.process(pictures, stamp)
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
    ) -> Result:
        """As a call, but the result reads `pictures` later, when it is asked for more than the map.

        A camera whose id in `frame_ids` is the same as last time is not prepared or encoded again.
        With `only`, the other cameras still place the map and its objects, but the network does not see them.
        """
        start, rig = time.perf_counter(), self._rig(pictures)
        cameras = tuple(only or rig.pictures)
        sources = {name: (frame, rig.geometry(name)) for name, frame in (frame_ids or {}).items() if name in cameras}
        unchanged = [name for name in self._features if name in sources and sources[name] == self._sources.get(name)]
        self._features, self._sources = {name: self._features[name] for name in unchanged}, sources
        encoded = tuple(name for name in cameras if name not in self._features)
        grid = self._model.infer(rig, cameras, self._features)
        return Result(rig, grid, self.options, stamp, cameras, encoded, (time.perf_counter() - start) * 1000)

    def _rig(self, pictures: Pictures) -> Rig:
        """Homographies lead to the colour camera's pixels, so its size is needed even while it is absent."""
        calibration = dict(self.calibration)
        if self._colour_size and pictures.get(COLOUR) is None:
            calibration[COLOUR] = replace(calibration.get(COLOUR, Placement()), size=self._colour_size)
        rig = self._model.rig(pictures, calibration)
        if COLOUR in rig.pictures:
            self._colour_size = rig.size_of(COLOUR)
        return rig
