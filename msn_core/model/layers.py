"""Small pieces that several parts of the network share."""

import torch.nn.functional as F
from torch import Tensor, nn


def conv_block(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    nn.init.kaiming_normal_(conv.weight, nonlinearity="relu")
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def resize(maps: Tensor, side: int) -> Tensor:
    """Bring square maps to `side`: by averaging while they are at least twice as large, then bilinearly."""
    current = int(maps.shape[-1])
    if current == side:
        return maps
    if current >= 2 * side:
        return resize(F.avg_pool2d(maps, current // side), side)
    return F.interpolate(maps, size=(side, side), mode="bilinear")


def covered_mean(features: Tensor, coverage: Tensor | None) -> Tensor:
    """Global average pooling over what the camera sees, as B x C x 1 x 1."""
    if coverage is None:
        return features.mean((2, 3), keepdim=True)
    seen = resize(coverage, int(features.shape[-1])).to(features.dtype)
    return (features * seen).mean((2, 3), keepdim=True) / seen.mean((2, 3), keepdim=True).clamp(min=1e-4)
