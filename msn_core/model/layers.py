"""Small pieces that several parts of the network share."""

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

# OpenVINO interpolates across 16 channels at a time. With fewer, two matrix products are up to ten times faster.
NARROW = 16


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
        # By halves where it can, so that a graph pools its coverage once for all levels.
        return resize(F.avg_pool2d(maps, current // side if current // side % 2 else 2), side)
    if torch.jit.is_tracing() and int(maps.shape[1]) < NARROW:
        blend = torch.from_numpy(cv2.resize(np.eye(current, dtype=np.float32), (current, side))).to(maps.dtype)
        return blend @ (maps @ blend.T)
    return F.interpolate(maps, size=(side, side), mode="bilinear")


def covered_mean(features: Tensor, coverage: Tensor | None) -> Tensor:
    """Global average pooling over what the camera sees, as B x C x 1 x 1."""
    if coverage is None:
        return features.mean((2, 3), keepdim=True)
    seen = resize(coverage, int(features.shape[-1])).to(features.dtype)
    if torch.jit.is_tracing():  # In a graph, one matrix product is four times as fast as the product and the mean.
        shares = seen.flatten(2) / seen.sum((2, 3))[..., None].clamp(min=1e-4 * int(seen.shape[-1]) ** 2)
        return (shares @ features.permute(0, 2, 3, 1).flatten(1, 2)).reshape(-1, int(features.shape[1]), 1, 1)
    return (features * seen).mean((2, 3), keepdim=True) / seen.mean((2, 3), keepdim=True).clamp(min=1e-4)
