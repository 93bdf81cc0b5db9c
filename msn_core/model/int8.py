"""Eight-bit arithmetic for a ViT's linear layers, which are most of its time on a CPU.

Training measures the range of each layer's input, and the checkpoint keeps it, so users need no pictures of their own.
"""

from collections.abc import Iterable, Mapping
from copy import deepcopy
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from msn_core.model.checkpoint import RANGES
from msn_core.model.msn import MSN

# How much of a channel's size is moved from the input to the weights (SmoothQuant; Xiao et al., ICML 2023).
SMOOTHING = 0.5


def _linear_layers(network: MSN) -> dict[str, nn.Linear]:
    return {name: one for name, one in network.named_modules() if ".frozen.blocks." in name and type(one) is nn.Linear}


@torch.no_grad()
def measure_ranges(network: MSN, pictures: Iterable[tuple[str, Tensor]]) -> dict[str, Tensor]:
    """The least and greatest value of each input channel, averaged over pictures so that no outlier sets them."""
    seen: dict[str, list[Tensor]] = {RANGES + name: [] for name in _linear_layers(network)}
    hooks = [
        layer.register_forward_pre_hook(lambda _, given, ends=ends: ends.append(_ends(given[0])))  # type: ignore[misc]
        for layer, ends in zip(_linear_layers(network).values(), seen.values(), strict=True)
    ]
    try:
        for modality, pixels in pictures:
            network.encode(modality, pixels)
    finally:
        for hook in hooks:
            hook.remove()
    return {name: torch.stack(ends).mean(0) for name, ends in seen.items() if ends}


def _ends(values: Tensor) -> Tensor:
    return torch.stack(values.flatten(0, -2).aminmax(dim=0)).float().cpu()


@torch.no_grad()
def quantised(network: MSN, ranges: Mapping[str, Tensor], *, as_convolutions: bool) -> MSN:
    """A copy whose layers export as int8. Low-rank changes must be folded in first."""
    network, kind = deepcopy(network), _Int8Convolution if as_convolutions else _Int8Linear
    for name, layer in _linear_layers(network).items():
        parent, _, own = name.rpartition(".")
        network.get_submodule(parent).register_module(own, kind(layer, ranges[RANGES + name].float()))
    return network


class _Dequantise(torch.autograd.Function):
    """So that a graph holds its weights as bytes."""

    @staticmethod
    def forward(context: Any, weights: Tensor, steps: Tensor, axis: int) -> Tensor:
        return (weights.movedim(axis, -1) * steps).movedim(-1, axis)

    @staticmethod
    def symbolic(graph: Any, weights: Any, steps: Any, axis: int) -> Any:
        return graph.op("DequantizeLinear", weights, steps, axis_i=axis)


class _Int8Linear(nn.Module):
    def __init__(self, layer: nn.Linear, ends: Tensor) -> None:
        super().__init__()
        sizes = ends.abs().amax(0).clamp(min=1e-3) ** SMOOTHING
        sizes /= layer.weight.abs().amax(0).clamp(min=1e-5) ** (1 - SMOOTHING)
        low, high = min(float((ends[0] / sizes).min()), 0), max(float((ends[1] / sizes).max()), 1e-6)
        self.step = (high - low) / 255
        self.zero = round(-low / self.step)
        weights = (layer.weight * sizes).T
        self.steps = nn.Buffer(weights.abs().amax(0).clamp(min=1e-12) / 127)
        self.weights = nn.Buffer((weights / self.steps).round().to(torch.int8).contiguous())
        self.gains, self.bias = nn.Buffer(1 / sizes), layer.bias

    def forward(self, values: Tensor) -> Tensor:
        return self._rounded(values) @ _Dequantise.apply(self.weights, self.steps, 1) + self.bias

    def _rounded(self, values: Tensor) -> Tensor:
        return torch.fake_quantize_per_tensor_affine(values * self.gains, self.step, self.zero, 0, 255)


class _Int8Convolution(_Int8Linear):
    """The same sums. With only AVX2, OpenVINO's int8 convolution is twice as fast as its matrix product."""

    def __init__(self, layer: nn.Linear, ends: Tensor) -> None:
        super().__init__(layer, ends)
        self.weights = nn.Buffer(self.weights.T.contiguous()[..., None, None])

    def forward(self, values: Tensor) -> Tensor:
        row = self._rounded(values)[:, None].permute(0, 3, 1, 2)
        return F.conv2d(row, _Dequantise.apply(self.weights, self.steps, 0), self.bias).permute(0, 2, 3, 1)[:, 0]
