"""One ONNX graph for a subset of cameras, to run in other runtimes."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor, nn

from msn_core.model.msn import MSN
from msn_core.runtime.contract import run, trial_views
from msn_core.runtime.engines.eager import EagerEngine
from msn_core.runtime.graphs.export import write_onnx
from msn_core.runtime.graphs.halves import DecodeHalf, EncodeHalf, blank_input
from msn_core.runtime.quiet_openvino import ov


class _Whole(nn.Module):
    def __init__(self, network: MSN, subset: Sequence[str]) -> None:
        super().__init__()
        self.encoders = nn.ModuleList(EncodeHalf(network, modality) for modality in subset)
        self.decoder = DecodeHalf(network, len(subset))
        self.eval()

    def forward(self, *inputs: Tensor) -> Tensor:
        pairs = zip(self.encoders, inputs[::2], inputs[1::2], strict=True)
        return self.decoder(*(tensor for encoder, pixels, coverage in pairs for tensor in encoder(pixels, coverage)))


def write_whole(network: MSN, subset: Sequence[str], path: Path) -> None:
    """One graph from each camera's `<modality>` and `<modality>_coverage` to `saliency`."""
    inputs = [tensor.float() for modality in subset for tensor in blank_input(network, modality)]
    names = [name for modality in subset for name in (modality, f"{modality}_coverage")]
    write_onnx(_Whole(network, subset), inputs, path, input_names=names, output_names=["saliency"])


def disagreement(network: MSN, subset: Sequence[str], path: Path) -> float:
    """The largest difference between a graph from `write_whole`, run by OpenVINO in fp32, and PyTorch."""
    views = trial_views(network.config.sizes)
    inputs: dict[str, Any] = {}
    for name in subset:
        pixels, coverage = views[name]
        seen = np.ones(pixels.shape[:2]) if coverage is None else coverage
        inputs |= {name: pixels[None].astype(np.float32), f"{name}_coverage": seen[None, None].astype(np.float32)}
    graph = ov.Core().compile_model(path, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    expected = run(EagerEngine(network, "cpu"), views, subset)
    found = graph({port: inputs[min(port.names & inputs.keys())] for port in graph.inputs})[0][0, 0]
    return float(np.abs(found - expected).max())
