"""The CPU engine: OpenVINO, in bf16 where the processor has it and in fp32 elsewhere."""

import logging
import shutil
from collections.abc import Sequence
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


class _Graph:
    """A compiled graph, which hands features over in the precision that they are computed in."""

    def __init__(self, core: Any, model: Any, *, encodes: bool) -> None:
        settings, steps = cpu_settings(core), ov.preprocess.PrePostProcessor(model)
        # A decoder's inputs are named <camera>.<place among that camera's tensors>.
        self.sources = [] if encodes else [tuple(map(int, port.any_name.split("."))) for port in model.inputs]
        ends = [steps.input(port) for port, (_, place) in enumerate(self.sources) if place < FEATURES]
        for end in [steps.output(place) for place in range(FEATURES)] if encodes else ends:
            end.tensor().set_element_type(getattr(ov.Type, settings["INFERENCE_PRECISION_HINT"]))
        self.request = core.compile_model(steps.build(), "CPU", settings).create_infer_request()
        self.inputs = [tensor.data for tensor in self.request.input_tensors] if encodes else []
        self.outputs = self.request.output_tensors


class OpenVinoEngine:
    """Compiles each graph on its first use. Features stay in the encoders' buffers, which the decoders read."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint, self._core = checkpoint, ov.Core()
        precision = cpu_settings(self._core)["INFERENCE_PRECISION_HINT"]
        self.description = f"cpu (OpenVINO, {precision.replace('f32', 'fp32')})"
        self._folder = exported_graphs(checkpoint)
        self._exported = {path.stem for path in self._folder.glob("*.onnx")}
        self._graphs: dict[str, _Graph] = {}
        finest = checkpoint.config.grids[0]
        self._all_seen = ov.Tensor(np.ones((1, 1, finest, finest), np.float32))

    def encode(self, modality: str, view: View) -> list[Any]:
        # Only a small network has encoders that skip coverage.
        whole = view.coverage is None and f"encode-{modality}" in self._exported
        graph = self._graph(f"encode-{modality}{'' if whole else '-partial'}")
        graph.inputs[0][0] = view.pixels
        if not whole:
            graph.inputs[1][0, 0] = 1 if view.coverage is None else view.coverage
        graph.request.infer(share_outputs=True)
        return graph.outputs[:FEATURES] if view.coverage is None else graph.outputs

    def decode(self, features: Sequence[list[Any]]) -> Array:
        partial = len(features) > 1 and any(len(tensors) > FEATURES for tensors in features)
        graph = self._graph(f"decode-{len(features)}{'-partial' if partial else ''}")
        padded = [[*tensors, self._all_seen] for tensors in features]
        graph.request.set_input_tensors(
            {port: padded[camera][place] for port, (camera, place) in enumerate(graph.sources)}
        )
        graph.request.infer(share_outputs=True)
        return graph.outputs[0].data[0, 0].copy()

    def _graph(self, name: str) -> _Graph:
        if name not in self._graphs:
            try:
                model = self._core.read_model(self._folder / f"{name}.onnx")
            except RuntimeError:
                log.warning("the cached graphs in %s are damaged; writing them again", self._folder)
                shutil.rmtree(self._folder, ignore_errors=True)
                self._folder = exported_graphs(self._checkpoint)
                model = self._core.read_model(self._folder / f"{name}.onnx")
            self._graphs[name] = _Graph(self._core, model, encodes=name.startswith("encode"))
        return self._graphs[name]
