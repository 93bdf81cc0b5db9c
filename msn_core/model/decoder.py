"""The saliency prediction decoder (Eq. 15-16)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from msn_core.model.config import ModelConfig
from msn_core.model.layers import conv_block, resize


class Decoder(nn.Module):
    """Coarse to fine: upsample, join the next level's fused features, convolve. Level 5 starts it."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        coarser = (*config.decoder_widths[1:], config.widths[-1])
        self.blocks = nn.ModuleList(
            conv_block(fused + below, width)
            for fused, below, width in zip(config.widths, coarser, config.decoder_widths, strict=False)
        )
        self.heads = nn.ModuleList(nn.Conv2d(width, 1, 1) for width in config.decoder_widths)

    def forward(self, fused: Sequence[Tensor]) -> list[Tensor]:
        """Four maps of logits, finest first."""
        features = fused[-1]
        logits = []
        for level in reversed(range(len(self.blocks))):
            upsampled = resize(features, int(fused[level].shape[-1])).to(fused[level].dtype)
            features = self.blocks[level](torch.cat([fused[level], upsampled], 1))
            logits.append(self.heads[level](features))
        return logits[::-1]
