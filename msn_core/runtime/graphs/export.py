"""Writes the CPU engine's graphs: `python -m msn_core.runtime.graphs.export MODEL CONFIG FOLDER`."""

import io
import json
import sys
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from msn_core.errors import AmsodError
from msn_core.model.checkpoint import Checkpoint
from msn_core.model.config import ModelConfig
from msn_core.model.int8 import quantised
from msn_core.model.msn import MSN
from msn_core.model.weights import load_network, load_ranges
from msn_core.runtime.graphs.cache import CANNOT_WRITE, INT8_FORMS
from msn_core.runtime.graphs.halves import DecodeHalf, EncodeHalf, blank_input


def write_onnx(module: nn.Module, inputs: Sequence[Tensor], path: Path, **names: Any) -> None:
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")  # Tracing warns that sizes become constants, as they are meant to.
        # The tracing exporter takes a second for a graph where torch.export takes ten.
        graph = io.BytesIO()
        torch.onnx.export(module, tuple(inputs), graph, dynamo=False, opset_version=17, **names)  # type: ignore[arg-type]
    path.write_bytes(graph.getbuffer())  # Torch's own writer would not say that the disk is full.


def _write_graph(module: nn.Module, inputs: Sequence[Tensor], name: Path, **names: Any) -> None:
    """In OpenVINO's own format, whose weights can be mapped instead of read."""
    from msn_core.runtime.quiet_openvino import ov  # `amsod export` also works where OpenVINO is missing.

    write_onnx(module, inputs, onnx := Path(f"{name}.onnx"), **names)
    graph = ov.Core().read_model(onnx.read_bytes())
    onnx.unlink()
    try:
        ov.save_model(graph, f"{name}.xml", compress_to_fp16=False)
    except RuntimeError:  # It does not give the cause.
        raise OSError(0, "the disk may be full") from None


def write_halves(network: MSN, folder: Path) -> None:
    """Every graph takes coverage. Others for whole views would be hardly faster, and would double the memory."""
    for modality in network.config.modalities:
        half, inputs = EncodeHalf(network, modality), blank_input(network, modality)
        _write_graph(half, inputs, folder / f"encode-{modality}")
    with torch.no_grad():
        features = half(*inputs)
    for count in range(1, len(network.config.modalities) + 1):
        # A lone camera's keys, queries and coverage go unused, and the exporter would drop them unnamed.
        names = [f"{camera}.{index}" for camera in range(count) for index in range(len(features))]
        copies = [tensor.clone() for _ in range(count) for tensor in features]
        _write_graph(DecodeHalf(network, count), copies, folder / f"decode-{count}", input_names=names)


def write_int8(network: MSN, ranges: dict[str, Tensor], folder: Path) -> None:
    """The ViT's encoders again, in each form."""
    for form, as_convolutions in INT8_FORMS.items():
        rounded = quantised(network, ranges, as_convolutions=as_convolutions)
        for modality in network.config.modalities:
            if modality not in network.config.light_cameras:
                inputs = blank_input(network, modality)
                _write_graph(EncodeHalf(rounded, modality), inputs, folder / f"encode-{modality}{form}")


def main(model: str, config: str, folder: str) -> None:
    checkpoint = replace(Checkpoint.open(model), config=ModelConfig(**json.loads(config)))
    network = load_network(checkpoint)
    try:
        write_halves(network, Path(folder))
        if ranges := load_ranges(checkpoint.path):
            write_int8(network, ranges, Path(folder))
    except OSError as error:
        print(error.strerror, file=sys.stderr)
        sys.exit(CANNOT_WRITE)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except AmsodError as error:
        sys.exit(str(error))
