"""Keeps depthwise convolutions out of mixed precision on CPUs."""

import torch
from torch import Tensor, nn


class _FullPrecisionConv(nn.Conv2d):
    def forward(self, input: Tensor) -> Tensor:
        with torch.autocast("cpu", enabled=False):
            return super().forward(input.float()).to(input.dtype)


def keep_depthwise_in_fp32(network: nn.Module) -> None:
    """Their bf16 backward pass is seven times slower than fp32's, and outweighs the rest of a step."""
    for layer in network.modules():
        if type(layer) is nn.Conv2d and layer.groups > 1:
            layer.__class__ = _FullPrecisionConv
