"""The network's two halves with flat lists of tensors, as graphs and exporters need them."""

from typing import Any

import torch
from torch import Tensor, nn

from msn_core.model.fusion import Projected
from msn_core.model.layers import resize
from msn_core.model.msn import MSN


class EncodeHalf(nn.Module):
    """Pixels (1 x H x W x 3) and coverage (1 x 1 x H x W) to each level's value and key-query, then coverage."""

    def __init__(self, network: MSN, modality: str) -> None:
        super().__init__()
        self.network, self.modality = network, modality
        self.eval()

    def forward(self, pixels: Tensor, coverage: Tensor) -> tuple[Any, ...]:
        levels, _ = self.network.encode(self.modality, pixels, coverage)
        features = tuple(maps for level in levels for maps in (level.value.permute(0, 2, 3, 1), level.key_query))
        return *features, levels[0].coverage


class DecodeHalf(nn.Module):
    """The outputs of EncodeHalf for some cameras to probabilities."""

    def __init__(self, network: MSN, cameras: int) -> None:
        super().__init__()
        self.network, self.cameras = network, cameras
        self.eval()

    def forward(self, *tensors: Tensor) -> Tensor:
        each = len(tensors) // self.cameras
        cameras = [self._levels(tensors[start : start + each]) for start in range(0, len(tensors), each)]
        return resize(self.network.decode(cameras)[0], self.network.config.size).float().sigmoid()

    def _levels(self, tensors: tuple[Tensor, ...]) -> list[Projected]:
        return [
            Projected(tensors[2 * level].permute(0, 3, 1, 2), tensors[2 * level + 1], resize(tensors[-1], grid))
            for level, grid in enumerate(self.network.config.grids)
        ]


def blank_input(network: MSN, modality: str) -> tuple[Tensor, Tensor]:
    """Pixels and full coverage of the right size, on the network's device."""
    side, device = network.config.sizes[modality], network.extractor.mean.device
    return torch.zeros(1, side, side, 3, dtype=torch.uint8, device=device), torch.ones(1, 1, side, side, device=device)
