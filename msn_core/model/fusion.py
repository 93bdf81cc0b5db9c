"""The dynamic fusion module (DFM, Eq. 9-14), and a fusion that decides pixel by pixel."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from msn_core.model.config import ModelConfig
from msn_core.model.layers import resize

# Floors that keep a pixel's shares from all being zero. The second is far below the first, so that
# any camera that sees a pixel outweighs one that does not.
LEAST_WEIGHT = 1e-4
LEAST_COVERAGE = 1e-8


class Projected(NamedTuple):
    """One camera's features at one level. They depend on its own frame alone, so they can be cached."""

    value: Tensor  # B x C x H x W
    # What its weight is worked out from. In the paper's fusion, B x 2C x h x w keys and queries that are zero where
    # the camera does not see; in the other, B x H x W x C scores.
    key_query: Tensor
    coverage: Tensor | None  # B x 1 x H x W; None where it sees everything


def _seen(camera: Projected) -> Tensor | float:
    return 1.0 if camera.coverage is None else camera.coverage[:, 0, ..., None].float().clamp(min=LEAST_COVERAGE)


class _Fusion(nn.Module):
    def __init__(self, config: ModelConfig, level: int, channels: int) -> None:
        super().__init__()
        self.config, self.level = config, level
        self.value = nn.Conv2d(channels, config.widths[level], 1)

    @property
    def grid(self) -> int:
        return self.config.grids[self.level]

    def project(self, features: Tensor, coverage: Tensor | None, alone: int = 0) -> Projected:
        """Eq. 11, for one camera. Its first `alone` pictures will meet no other camera, so they get no `key_query`."""
        features = resize(features, min(self.grid, int(features.shape[-1])))
        if alone:
            weighing = self._weighing(features[alone:], None if coverage is None else coverage[alone:])
        else:
            weighing = self._weighing(features, coverage)
        if coverage is not None:
            coverage = resize(resize(coverage, self.config.grids[0]), self.grid)  # Engines hand over only the finest.
        return Projected(resize(self.value(features), self.grid), weighing, coverage)

    def _weighing(self, features: Tensor, coverage: Tensor | None) -> Tensor:
        raise NotImplementedError


class PixelFusion(_Fusion):
    """Merges any number of cameras by the scores that each gives its own features, at every pixel and channel.

    The paper's weights hold for the whole picture, so they cannot trust thermal here and colour there. A mean would
    also hide that the cameras disagree, so a projection of their spread is added. A lone camera passes unchanged.
    """

    def __init__(self, config: ModelConfig, level: int, channels: int) -> None:
        super().__init__(config, level, channels)
        self.score = nn.Conv2d(channels, config.widths[level], 1, bias=False)
        self.spread = nn.Conv2d(config.widths[level], config.widths[level], 1, bias=False)
        for layer in (self.score, self.spread):  # It starts as the mean.
            nn.init.zeros_(layer.weight)

    def _weighing(self, features: Tensor, coverage: Tensor | None) -> Tensor:
        return resize(self.score(features), self.grid).permute(0, 2, 3, 1)

    def forward(self, cameras: Sequence[Projected], present: Tensor | None = None) -> Tensor:
        """`present` (B x N, 0 or 1) leaves cameras out of single samples of a batch."""
        if len(cameras) == 1:
            return cameras[0].value
        dtype = cameras[0].value.dtype
        values = [camera.value.permute(0, 2, 3, 1).float() for camera in cameras]
        seen = [_seen(camera) for camera in cameras]
        if present is not None:
            seen = [one * there[:, None, None, None] for one, there in zip(seen, present.unbind(1), strict=True)]
        # A sigmoid, not a softmax's exponential: it is bounded, and needs no pass to find the largest score.
        trust = [
            (camera.key_query.float().sigmoid() + LEAST_WEIGHT) * one for camera, one in zip(cameras, seen, strict=True)
        ]
        fused = _mean(values, trust)
        spread = _mean([(value - fused).abs() for value in values], seen)
        return fused.to(dtype).permute(0, 3, 1, 2) + self.spread(spread.to(dtype).permute(0, 3, 1, 2))


def _mean(values: Sequence[Tensor], weights: Sequence[Tensor | float]) -> Tensor:
    terms = [value * weight for value, weight in zip(values, weights, strict=True)]
    return sum(terms[1:], terms[0]) / sum(weights[1:], weights[0])


class DynamicFusion(_Fusion):
    """Merges any number of cameras by attention between them, channel by channel.

    Attention followed by the mean (Eq. 13-14) is one weight for each channel and camera, so the enhanced
    features are never built. Departures: the projections also narrow the features; the scale of Eq. 12 and
    the grid that it runs on are configurable; at each pixel, the weights are shared out among the cameras
    that see it.
    """

    def __init__(self, config: ModelConfig, level: int, channels: int) -> None:
        super().__init__(config, level, channels)
        self.key_query = nn.Conv2d(channels, 2 * config.widths[level], 1)

    @property
    def attention_grid(self) -> int:
        return min(self.config.attention_grid or self.grid, self.grid)

    def _weighing(self, features: Tensor, coverage: Tensor | None) -> Tensor:
        key_query = self.key_query(resize(features, self.attention_grid))
        return key_query if coverage is None else key_query * resize(coverage, self.attention_grid).to(key_query.dtype)

    def forward(self, cameras: Sequence[Projected], present: Tensor | None = None) -> Tensor:
        """`present` (B x N, 0 or 1) leaves cameras out of single samples of a batch."""
        if len(cameras) == 1:
            return cameras[0].value  # Eq. 9
        # Long dot products overflow half precision, and the floors above vanish in it.
        with torch.autocast(cameras[0].value.device.type, enabled=False):
            weights = self.weights(cameras, present)
            # Channels last throughout, as the convolutions on both sides have them.
            shares = list(weights[:, None, None].unbind(4))
            if any(camera.coverage is not None for camera in cameras):
                shares = [share * _seen(camera) for share, camera in zip(shares, cameras, strict=True)]
                scale = weights.sum(2)[:, None, None] / sum(shares[1:], shares[0])
                shares = [share * scale for share in shares]
            terms = [share * camera.value.permute(0, 2, 3, 1) for share, camera in zip(shares, cameras, strict=True)]
            return sum(terms[1:], terms[0]).to(cameras[0].value.dtype).permute(0, 3, 1, 2)

    def weights(self, cameras: Sequence[Projected], present: Tensor | None) -> Tensor:
        """Each camera's weight, as B x C x N, or B x 1 x N where channels share it."""
        stacked = torch.stack([camera.key_query.flatten(2) for camera in cameras], 2).float()
        used = torch.ones_like(stacked[:, :1, :, 0]) if present is None else present[:, None].float()
        count = used.sum(2, keepdim=True)
        if self.config.fusion in ("mean", "sum"):
            return used / count if self.config.fusion == "mean" else used
        keys, queries = stacked.chunk(2, 1)
        scores = keys @ queries.transpose(2, 3)
        length = self.attention_grid**2
        if self.config.fusion == "global":
            length *= int(scores.shape[1])
            scores = scores.sum(1, keepdim=True)
        scales: dict[str, Tensor | float] = {
            "modalities": count[..., None].sqrt(),
            "sqrt_pixels": math.sqrt(length),
            "pixels": length,
        }
        scores = scores / scales[self.config.attention_scale]
        if present is None:
            return scores.softmax(3).mean(2).clamp(min=LEAST_WEIGHT)
        attention = scores.masked_fill(used[:, :, None] == 0, -math.inf).softmax(3)
        return ((attention * used[..., None]).sum(2) / count).clamp(min=LEAST_WEIGHT) * used
