"""Pictures in, saliency out."""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from msn_core.errors import InputError, ModelError
from msn_core.modalities import CAMERAS
from msn_core.model.checkpoint import Checkpoint
from msn_core.objects.options import Options
from msn_core.runtime.auto import AUTO, choices
from msn_core.runtime.contract import trial_views
from msn_core.runtime.select import open_engine
from msn_core.sensors.calibration import Calibration
from msn_core.sensors.prepare import is_featureless
from msn_core.sensors.rig import Rig
from msn_core.sensors.view import Array, View
from msn_core.stream import Pictures, Stream

log = logging.getLogger(__name__)


class Encoded(NamedTuple):
    features: Any
    view: View


class Predictor:
    """Finds the salient objects in any non-empty subset of a model's cameras.

    It remembers nothing between calls, so any number of rigs and threads may share one.

    Args:
        model: `auto`, `fast`, `balanced`, `accurate`, or the path of a checkpoint. `@280` after any but `auto` sets
            the input size. `auto` never downloads; the others fetch a missing backbone.
        device: `auto`, `cpu`, `cuda` or `cuda:N`.
        eager: Run plain PyTorch in fp32 instead of the tuned engine.
        threads: How many the network uses on a CPU. 0 follows the process's affinity and CPU quota.

    Raises:
        ModelError: The model cannot be loaded or the device cannot be had.
    """

    def __init__(
        self, model: str | Path = AUTO, device: str = "auto", *, eager: bool = False, threads: int = 0
    ) -> None:
        self.name, reason = next(choices(model, device))
        if reason:
            log.info("using the model %s: %s", self.name, reason)
        self.checkpoint = Checkpoint.open(self.name)
        self.engine = open_engine(self.checkpoint, device, eager=eager, threads=threads)
        self._lock = threading.Lock()

    @property
    def modalities(self) -> tuple[str, ...]:
        return self.checkpoint.config.modalities

    @property
    def device(self) -> str:
        """The device and engine in use, such as `cpu (OpenVINO, bf16)`."""
        return self.engine.description

    def __call__(self, *, calibration: Calibration | None = None, **pictures: Array | None) -> Array:
        """Return float32 probabilities at the size of the first picture given among rgb, depth, thermal.

        Colour is in RGB order. Depth is uint16 millimetres, float metres, or uint8 of either polarity.
        Thermal is raw, grey or in a palette. Sizes may differ; without `calibration`, all pictures are
        taken to show the same view.

        Raises:
            InputError: There is no picture, or one cannot be used.
        """
        rig = self.rig(pictures, calibration)
        return cv2.resize(self.infer(rig), rig.size)

    def stream(self, calibration: Calibration | None = None, **options: Any) -> Stream:
        """A stream for one rig's frames. `options` are those of `Options`, such as `threshold`."""
        return Stream(self, calibration or {}, Options(**options))

    def check_cameras(self, names: Iterable[str]) -> None:
        if unknown := set(names) - set(self.modalities):
            raise InputError(f"unknown modality {min(unknown)!r}; this model takes {', '.join(self.modalities)}")

    def rig(self, pictures: Pictures, calibration: Calibration | None = None) -> Rig:
        """Check pictures that were taken together, and put the reference first."""
        absent = {name for name in CAMERAS if pictures.get(name) is None}
        self.check_cameras({*pictures, *(calibration or ())} - absent)
        given = {name: picture for name in (*CAMERAS, *self.modalities) if (picture := pictures.get(name)) is not None}
        if not given:
            raise InputError(f"no picture was given; pass at least one of {', '.join(self.modalities)}")
        return Rig(given, calibration or {}, self.checkpoint.config.cameras)

    def infer(self, rig: Rig, only: Sequence[str] = (), kept: dict[str, Encoded] | None = None) -> Array:
        """Probabilities on the network's own square grid, which spans the reference picture.

        `only` picks some of the rig's cameras. One that is in `kept` is not prepared or encoded again, and the
        others are added to it.
        """
        return self.begin(rig, only, kept)()

    def begin(self, rig: Rig, only: Sequence[str] = (), kept: dict[str, Encoded] | None = None) -> Callable[[], Array]:
        """Start `infer`, and return what finishes it. The encoders may run on, but `kept` and the strays are known."""
        cameras, kept, sizes = only or list(rig.pictures), {} if kept is None else kept, self.checkpoint.config.sizes
        fresh, views = [name for name in cameras if name not in kept], dict[str, View]()
        with self._lock:
            encoded = self.engine.encode(fresh, lambda name: views.setdefault(name, rig.view(name, sizes[name])))
        for name, features in zip(fresh, encoded, strict=True):
            kept[name] = Encoded(features, views[name])
        lined_up = rig.lined_up({name: kept[name].view for name in cameras})
        return partial(self._finish, rig, {name: kept[name] for name in lined_up})

    def _finish(self, rig: Rig, cameras: dict[str, Encoded]) -> Array:
        blank = all(is_featureless(rig.kinds[name], camera.view) for name, camera in cameras.items())
        with self._lock:
            saliency = self.engine.decode([camera.features for camera in cameras.values()])
        if not np.isfinite(saliency.sum()):
            raise ModelError(f"{self.device} gave values that are not finite")
        # The network is trained on empty scenes too, but at times still finds a shape in their noise.
        return np.zeros_like(saliency) if blank else rig.hide_ignored(saliency)

    def warm_up(self) -> tuple[dict[str, float], list[float]]:
        """Build and run the graphs, so that no later call waits for one.

        Returns the seconds to encode each camera and to decode one camera and up.
        """
        sizes = self.checkpoint.config.sizes
        both, decode = dict.fromkeys(sizes, np.inf), [np.inf] * len(sizes)
        with self._lock:
            for _ in range(3):
                features, views = [], trial_views(sizes)
                for index, name in enumerate(sizes):
                    start = time.perf_counter()
                    features += self.engine.encode([name], views.__getitem__)
                    # Only a decode waits for the device, so the encoder's time is what a second decode saves.
                    self.engine.decode(features)
                    middle = time.perf_counter()
                    self.engine.decode(features)
                    both[name] = min(both[name], middle - start)
                    decode[index] = min(decode[index], time.perf_counter() - middle)
        return {name: max(both[name] - alone, 0.0) for name, alone in zip(sizes, decode, strict=True)}, decode
