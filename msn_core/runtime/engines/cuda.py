"""fp16, channels-last and CUDA graphs."""

import logging
from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from msn_core.modalities import subsets_of
from msn_core.model.msn import MSN
from msn_core.runtime.contract import Engine, run, trial_views
from msn_core.runtime.engines.eager import EagerEngine
from msn_core.runtime.graphs.halves import DecodeHalf, EncodeHalf, blank_input
from msn_core.sensors.view import Array, View

log = logging.getLogger(__name__)

LARGEST_MEAN_ERROR = 0.005


class _Graph:
    """A module captured once. Running it reads `inputs` and overwrites `outputs`."""

    def __init__(self, module: nn.Module, inputs: Sequence[Tensor]) -> None:
        self.inputs = [tensor.clone() for tensor in inputs]
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            for _ in range(3):  # cuDNN picks its kernels and takes its memory before the capture.
                module(*self.inputs)
        torch.cuda.current_stream().wait_stream(stream)
        self.graph = torch.cuda.CUDAGraph()
        # Thread-local, because the old model goes on running in another thread while a new one loads.
        with torch.cuda.graph(self.graph, stream=stream, capture_error_mode="thread_local"):
            self.outputs: Any = module(*self.inputs)


class _Packed(nn.Module):
    """An encode half whose outputs are one flat tensor, so that one copy moves a camera's features."""

    def __init__(self, half: EncodeHalf) -> None:
        super().__init__()
        self.half_ = half

    def forward(self, pixels: Tensor, coverage: Tensor) -> Tensor:
        return torch.cat([tensor.flatten() for tensor in self.half_(pixels, coverage)])


class _Unpacked(nn.Module):
    def __init__(self, half: DecodeHalf, shapes: Sequence[torch.Size]) -> None:
        super().__init__()
        self.half_, self.shapes = half, shapes

    def forward(self, *cameras: Tensor) -> Tensor:
        sizes = [shape.numel() for shape in self.shapes]
        return self.half_(
            *(part.view(shape) for flat in cameras for part, shape in zip(flat.split(sizes), self.shapes, strict=True))
        )


def half_precision(network: MSN) -> MSN:
    """An fp16, channels-last copy. Batch norms stay in fp32, because their variances can pass fp16's range."""
    copy = deepcopy(network)
    norms = {layer: deepcopy(layer.state_dict()) for layer in copy.modules() if isinstance(layer, nn.BatchNorm2d)}
    copy.to(dtype=torch.float16, memory_format=torch.channels_last)  # type: ignore[call-overload]
    for layer, state in norms.items():
        layer.float().load_state_dict(state)
    return copy


def packed_halves(network: MSN) -> tuple[dict[str, tuple[nn.Module, list[Tensor]]], list[nn.Module]]:
    """Each modality's encoder with blank inputs, and the decoders for one camera and up."""
    encoders: dict[str, tuple[nn.Module, list[Tensor]]] = {}
    for modality in network.config.modalities:
        pixels, coverage = blank_input(network, modality)
        half, inputs = EncodeHalf(network, modality), [pixels, coverage.to(network.extractor.mean.dtype)]
        encoders[modality] = _Packed(half), inputs
    shapes = [tensor.shape for tensor in half(*inputs)]
    return encoders, [_Unpacked(DecodeHalf(network, count + 1), shapes) for count in range(len(encoders))]


class CudaEngine:
    """One graph for each camera's encoder and each number of cameras, all captured at the start."""

    @torch.inference_mode()
    def __init__(self, network: MSN, device: str) -> None:
        self._device = device
        self.description = f"{device} ({torch.cuda.get_device_name(device)}, fp16, CUDA graphs)"
        self._network = half_precision(network).to(device)
        with torch.cuda.device(device):
            encoders, decoders = packed_halves(self._network)
            self._encoders = {modality: _Graph(*encoder) for modality, encoder in encoders.items()}
            features = [graph.outputs.zero_() for graph in self._encoders.values()]
            self._decoders = [_Graph(decoder, features[:count]) for count, decoder in enumerate(decoders, 1)]

    def encode(self, cameras: Sequence[str], view_of: Callable[[str], View]) -> list[Tensor]:
        return [self._encode(name, view_of(name)) for name in cameras]

    @torch.inference_mode()
    def _encode(self, modality: str, view: View) -> Tensor:
        encoder = self._encoders[modality]
        with torch.cuda.device(self._device):
            encoder.inputs[0].copy_(torch.from_numpy(view.pixels))
            if view.coverage is None:
                encoder.inputs[1].fill_(1)
            else:
                encoder.inputs[1].copy_(torch.from_numpy(view.coverage))
            encoder.graph.replay()
            return encoder.outputs.clone()

    @torch.inference_mode()
    def decode(self, features: Sequence[Tensor]) -> Array:
        decoder = self._decoders[len(features) - 1]
        with torch.cuda.device(self._device):
            for target, source in zip(decoder.inputs, features, strict=True):
                target.copy_(source)
            decoder.graph.replay()
            return decoder.outputs[0, 0].cpu().numpy()


def open_cuda_engine(network: MSN, device: str, *, eager: bool) -> Engine:
    """The CUDA engine if it agrees with eager fp32; otherwise eager fp32 on the GPU, with a warning."""
    plain = EagerEngine(network, device)
    # If even this fails, as with a cuDNN that does not suit the GPU, the GPU is of no use.
    run(plain, trial_views(network.config.sizes))
    if eager:
        return plain
    try:
        tuned = CudaEngine(network, device)
        error = largest_disagreement(tuned, plain, network.config.sizes)
        if error <= LARGEST_MEAN_ERROR:
            return tuned
        problem = f"its masks differ from fp32's by {error:.4f}"
    except RuntimeError as failure:
        problem = str(failure).partition("\n")[0]
    log.warning("the tuned CUDA engine failed its check (%s); running PyTorch eager on the GPU", problem)
    return plain


def largest_disagreement(first: Engine, second: Engine, sizes: dict[str, int]) -> float:
    """The mean difference between two engines' masks of a disc, on the subset where it is largest."""
    views = trial_views(sizes)
    errors = [np.abs(run(first, views, some) - run(second, views, some)).mean() for some in subsets_of(list(sizes))]
    return float(np.nan_to_num(np.max(errors), nan=np.inf))
