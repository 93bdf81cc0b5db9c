"""The saliency prediction decoder (Eq. 15-16)."""

from collections.abc import Sequence

import torch
from timm.models.vision_transformer import Block
from torch import Tensor, nn

from msn_core.model.config import ModelConfig
from msn_core.model.layers import conv_block, resize


class Context(nn.Module):
    """Lets each place compare itself with all the others: what stands out depends on the rest of the scene.

    It starts close to the identity, so that it can be added to a trained network.
    """

    def __init__(self, width: int, grid: int, blocks: int) -> None:
        super().__init__()
        self.grid = grid
        self.positions = nn.Parameter(torch.zeros(1, grid * grid, width))
        self.blocks = nn.Sequential(
            *(Block(width, max(1, width // 32), mlp_ratio=2, qkv_bias=True, init_values=0.1) for _ in range(blocks))
        )

    def forward(self, features: Tensor) -> Tensor:
        last = features.permute(0, 2, 3, 1)
        square = self.positions.reshape(1, self.grid, self.grid, -1).permute(0, 3, 1, 2)
        positions = resize(square, int(last.shape[1])).permute(0, 2, 3, 1).flatten(1, 2)
        return self.blocks(last.flatten(1, 2) + positions).reshape(last.shape).permute(0, 3, 1, 2)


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
        blocks, grid = config.context_blocks, config.context_grid or config.grids[-1]
        self.context = Context(config.widths[-1], grid, blocks) if blocks else nn.Identity()

    def forward(self, fused: Sequence[Tensor]) -> list[Tensor]:
        """Four maps of logits, finest first."""
        features = self.context(fused[-1])
        logits = []
        for level in reversed(range(len(self.blocks))):
            features = self.join(level, fused[level], features)
            logits.append(self.heads[level](features))
        return logits[::-1]

    def join(self, level: int, fused: Tensor, coarser: Tensor) -> Tensor:
        """Eq. 15."""
        upsampled = resize(coarser, int(fused.shape[-1])).to(fused.dtype)
        return self.blocks[level](torch.cat([fused, upsampled], 1))
