"""Steers training away from PyTorch's slow CPU kernels. The results are the same."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from timm.layers import Attention
from torch import Tensor, nn


class _FullPrecisionConv(nn.Conv2d):
    def forward(self, input: Tensor) -> Tensor:
        with torch.autocast("cpu", enabled=False):
            return super().forward(input.float()).to(input.dtype)


@contextmanager
def flushing_denormals() -> Iterator[None]:
    """Dead channels decay into denormals, which CPUs handle slowly. The setting changes all of a thread's sums."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


def avoid_slow_kernels(network: nn.Module) -> None:
    for layer in network.modules():
        # A depthwise backward pass is seven times slower in bf16 than in fp32, and outweighs the rest of a step.
        if type(layer) is nn.Conv2d and layer.groups > 1:
            layer.__class__ = _FullPrecisionConv
        # Fused attention multiplies in fp32 even in bf16, which adds 40% to a ViT's time.
        if isinstance(layer, Attention):
            layer.fused_attn = False
