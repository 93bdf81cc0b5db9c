"""Pictures in, saliency out."""

import threading
import time
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from msn_core.errors import InputError, ModelError
from msn_core.modalities import CAMERAS
from msn_core.model.checkpoint import Checkpoint
from msn_core.runtime.select import open_engine
from msn_core.sensors.calibration import Calibration
from msn_core.sensors.prepare import is_featureless
from msn_core.sensors.rig import Rig
from msn_core.sensors.view import Array, View


class _Encoded(NamedTuple):
    key: Hashable
    view: View
    features: Any


class Predictor:
    """Finds the salient objects in any non-empty subset of a model's cameras. Threads may share one.

    Args:
        model: `fast`, `accurate`, or the path of a checkpoint.
        device: `auto`, `cpu`, `cuda` or `cuda:N`.
        eager: Run plain PyTorch in fp32 instead of the tuned engine.
        threads: How many the network uses on a CPU. 0 follows the process's affinity and CPU quota.

    Raises:
        ModelError: The model cannot be loaded or the device cannot be had.
    """

    def __init__(
        self, model: str | Path = "fast", device: str = "auto", *, eager: bool = False, threads: int = 0
    ) -> None:
        self.checkpoint = Checkpoint.open(model)
        self.engine = open_engine(self.checkpoint, device, eager=eager, threads=threads)
        self._encoded: dict[str, _Encoded] = {}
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

        Colour is in RGB order. Depth is uint16 millimetres, float metres, or uint8 with near = bright.
        Thermal is raw, grey or in a palette. Sizes may differ; without `calibration`, all pictures are
        taken to show the same view.

        Raises:
            InputError: There is no picture, or one cannot be used.
        """
        rig = self.rig(pictures, calibration)
        return cv2.resize(self.infer(rig), rig.size)

    def rig(self, pictures: Mapping[str, Array | None], calibration: Calibration | None = None) -> Rig:
        """Check pictures that were taken together, and put the reference first."""
        names = ", ".join(self.modalities)
        unknown = {*pictures, *(calibration or ())} - set(self.modalities)
        if unknown := unknown - {name for name in CAMERAS if pictures.get(name) is None}:
            raise InputError(f"unknown modality {min(unknown)!r}; this model takes {names}")
        given = {name: picture for name in (*CAMERAS, *self.modalities) if (picture := pictures.get(name)) is not None}
        if not given:
            raise InputError(f"no picture was given; pass at least one of {names}")
        return Rig(given, calibration or {})

    def infer(self, rig: Rig, frame_ids: Mapping[str, Hashable] | None = None, only: Sequence[str] = ()) -> Array:
        """Probabilities on the network's own square grid, which spans the reference picture.

        A camera whose id in `frame_ids` is the same as in the last call is not prepared or encoded again.
        `only` picks some of the rig's cameras.
        """
        with self._lock:
            cameras = self._encode(rig, only or list(rig.pictures), frame_ids or {})
            saliency = self.engine.decode([encoded.features for encoded in cameras.values()])
        if not np.isfinite(saliency.sum()):
            raise ModelError(f"{self.device} gave values that are not finite")
        # The network is trained on empty scenes too, but at times still finds a shape in their noise.
        if all(is_featureless(name, encoded.view) for name, encoded in cameras.items()):
            return np.zeros_like(saliency)
        return rig.hide_ignored(saliency)

    def _encode(self, rig: Rig, names: Sequence[str], frame_ids: Mapping[str, Hashable]) -> dict[str, _Encoded]:
        keys = {name: (frame_ids[name], rig.geometry(name)) for name in names if frame_ids.get(name) is not None}
        stale = [name for name in names if name not in self._encoded or self._encoded[name].key != keys.get(name, ())]
        sizes = self.checkpoint.config.sizes
        stale.sort(key=sizes.__getitem__)  # The largest comes last, so that the others end while it runs.
        for name in stale:
            self._encoded.pop(name, None)  # If encoding fails, the old features are gone too.
            view = rig.view(name, sizes[name])
            self._encoded[name] = _Encoded(keys.get(name), view, self.engine.encode(name, view, more=name != stale[-1]))
        return {name: self._encoded[name] for name in names}

    def warm_up(self) -> tuple[dict[str, float], list[float]]:
        """Build and run the graphs, so that no later call waits for one.

        The first camera sees everything unless it has an ignore mask, so its graph for partial views is left out.

        Returns the seconds to encode each camera and to decode one camera and up.
        """
        sizes = self.checkpoint.config.sizes
        both, decode = dict.fromkeys(sizes, np.inf), [np.inf] * len(sizes)
        with self._lock:
            self._encoded.clear()
            for partly_seen in (True, False, False):
                features = []
                for index, (name, side) in enumerate(sizes.items()):
                    coverage = np.ones((side, side), np.float32) if partly_seen and index else None
                    start = time.perf_counter()
                    features.append(self.engine.encode(name, View(np.zeros((side, side, 3), np.uint8), coverage)))
                    # Only a decode waits for the device, so the encoder's time is what a second decode saves.
                    self.engine.decode(features)
                    middle = time.perf_counter()
                    self.engine.decode(features)
                    both[name] = min(both[name], middle - start)
                    decode[index] = min(decode[index], time.perf_counter() - middle)
        return {name: max(both[name] - alone, 0.0) for name, alone in zip(sizes, decode, strict=True)}, decode


def to_mask(saliency: Array, size: tuple[int, int]) -> Array:
    """255 x probability as bytes, `size` being (width, height). Rounding first makes the resize cheaper."""
    return cv2.resize(cv2.convertScaleAbs(saliency, alpha=255), size)
