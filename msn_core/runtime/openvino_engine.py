"""The CPU engine: OpenVINO, in bf16 where the processor has it and in fp32 elsewhere."""

import logging
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from msn_core.model.checkpoint import Checkpoint
from msn_core.model.config import LEVELS
from msn_core.runtime.cache import exported_graphs
from msn_core.runtime.quiet_openvino import ov
from msn_core.sensors.view import Array, View

log = logging.getLogger(__name__)

FEATURES = 2 * LEVELS


def cpu_settings(core: Any) -> dict[str, Any]:
    # Never fp16, the default on Arm: fusion's floors vanish in it.
    bf16 = "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    return {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_PRECISION_HINT": "bf16" if bf16 else "f32",
        "ENABLE_CPU_PINNING": False,
    }


class OpenVinoEngine:
    """Compiles every graph at the start. Features stay in the encoders' buffers, which the decoders read."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._config = checkpoint.config
        folder = exported_graphs(checkpoint)
        try:
            self._compile(folder)
        except (RuntimeError, KeyError):
            log.warning("the cached graphs in %s are damaged; writing them again", folder)
            shutil.rmtree(folder, ignore_errors=True)
            self._compile(exported_graphs(checkpoint))
        grid = self._config.grids[0]
        self._all_seen = ov.Tensor(np.ones((1, 1, grid, grid), np.float32))

    def _compile(self, folder: Path) -> None:
        core = ov.Core()
        settings = cpu_settings(core)
        precision = settings["INFERENCE_PRECISION_HINT"]
        self.description = f"cpu (OpenVINO, {precision.replace('f32', 'fp32')})"
        cameras = self._config.modalities
        needed = [f"encode-{name}-partial" for name in cameras] + [f"decode-{n + 1}" for n in range(len(cameras))]
        self._requests, self._sources = {}, {}
        for name in {*needed, *(path.stem for path in folder.glob("*.onnx"))}:
            model = core.read_model(folder / f"{name}.onnx")
            steps = ov.preprocess.PrePostProcessor(model)
            # Hand features over in the precision that they are computed in.
            if name.startswith("encode"):
                ends = [steps.output(index) for index in range(FEATURES)]
            else:
                self._sources[name] = [tuple(map(int, port.any_name.split("."))) for port in model.inputs]
                ends = [steps.input(port) for port, (_, index) in enumerate(self._sources[name]) if index < FEATURES]
            for end in ends:
                end.tensor().set_element_type(getattr(ov.Type, precision))
            self._requests[name] = core.compile_model(steps.build(), "CPU", settings).create_infer_request()

    def encode(self, modality: str, view: View) -> list[Any]:
        whole = self._requests.get(f"encode-{modality}") if view.coverage is None else None
        request = whole or self._requests[f"encode-{modality}-partial"]
        request.get_input_tensor(0).data[0] = view.pixels
        if not whole:
            request.get_input_tensor(1).data[0, 0] = 1 if view.coverage is None else view.coverage
        request.infer(share_outputs=True)
        return request.output_tensors[:FEATURES] if view.coverage is None else request.output_tensors

    def decode(self, features: Sequence[list[Any]]) -> Array:
        partial = len(features) > 1 and any(len(tensors) > FEATURES for tensors in features)
        name = f"decode-{len(features)}{'-partial' if partial else ''}"
        request = self._requests[name]
        padded = [[*tensors, self._all_seen] for tensors in features]
        request.set_input_tensors(
            {port: padded[camera][index] for port, (camera, index) in enumerate(self._sources[name])}
        )
        request.infer(share_outputs=True)
        return request.get_output_tensor(0).data[0, 0].copy()
