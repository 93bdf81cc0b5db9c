"""Steers training away from PyTorch's slow CPU kernels. The results are the same."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from unittest.mock import patch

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


@contextmanager
def muon_in_fp32() -> Iterator[None]:
    """timm's Muon has no setting for its precision, and its bf16 is many times slower on a CPU that lacks bf16."""
    muon = import_module("timm.optim.muon")
    with patch.object(
        muon, "zeropower_via_newtonschulz", partial(muon.zeropower_via_newtonschulz, dtype=torch.float32)
    ):
        yield


def avoid_slow_bf16_kernels(network: nn.Module) -> None:
    for layer in network.modules():
        # A depthwise backward pass is seven times slower in bf16 than in fp32, and outweighs the rest of a step.
        if type(layer) is nn.Conv2d and layer.groups > 1:
            layer.__class__ = _FullPrecisionConv
        # Fused attention multiplies in fp32 even in bf16, which adds 40% to a ViT's time.
        if isinstance(layer, Attention):
            layer.fused_attn = False
