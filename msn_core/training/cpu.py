"""Steers training away from PyTorch's slow CPU kernels. The results are the same."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from unittest.mock import patch

import torch
import torch.nn.functional as F
from timm.layers import Attention
from torch import Tensor, nn

from msn_core.model.decoder import Decoder

# From this many channels, a decoder block's time goes to multiplying and not to moving memory.
WIDE = 256


class _FullPrecisionConv(nn.Conv2d):
    def forward(self, input: Tensor) -> Tensor:
        with torch.autocast("cpu", enabled=False):
            return super().forward(input.float()).to(input.dtype)


class _MixingFirst(Decoder):
    def join(self, level: int, fused: Tensor, coarser: Tensor) -> Tensor:
        if coarser.shape[1] < WIDE:
            return super().join(level, fused, coarser)
        conv, norm, activation = self.blocks[level].children()
        for_fused, for_coarser = conv.get_parameter("weight").split([fused.shape[1], coarser.shape[1]], 1)
        mixed = F.conv2d(fused, for_fused, padding=1) + _convolve_upsampled(coarser, for_coarser, fused.shape[-1])
        return activation(norm(mixed))


def _convolve_upsampled(maps: Tensor, filters: Tensor, side: int) -> Tensor:
    """A 3x3 convolution of `maps` upsampled to `side`, for a quarter of the products.

    Upsampling treats all channels alike, so each of the nine taps can mix them while the maps are still small. One
    matrix for each axis then upsamples the results, shifts each by its tap's offset, and adds them up.
    """
    scenes, channels, small, _ = maps.shape
    upsampling = F.interpolate(torch.eye(small)[None], size=side, mode="linear")[0].T
    spreading = F.pad(upsampling, (0, 0, 1, 1)).unfold(0, 3, 1).reshape(side, small * 3)
    taps = maps.permute(0, 2, 3, 1) @ filters.permute(2, 3, 0, 1).reshape(-1, channels).T
    rows = taps.view(scenes, small, small, 3, -1).transpose(2, 3).reshape(scenes * small * 3, small * 3, -1)
    wide = (spreading.expand(len(rows), -1, -1) @ rows).view(scenes, small * 3, -1)
    return (spreading.expand(scenes, -1, -1) @ wide).view(scenes, side, side, -1).permute(0, 3, 1, 2)


def mix_before_upsampling(decoder: Decoder) -> None:
    """It halves a step of the paper's model, whose decoder is very wide."""
    decoder.__class__ = _MixingFirst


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
