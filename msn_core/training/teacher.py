"""Distillation: a larger model looks at the same colour pictures, and the network learns to see what it sees.

A mask says little about a picture, so a small network ends up remembering its training set. The teacher's features, or
hints, say what is at every place in it. The teacher also labels blends of two pictures, which never come round again.
"""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from msn_core.errors import InputError
from msn_core.model.checkpoint import Checkpoint
from msn_core.model.config import ModelConfig
from msn_core.model.layers import resize
from msn_core.model.weights import load_network
from msn_core.training.batches import Batch

HEAD_WIDTH = 384
# At this weight, the hints pull on the backbone about half as hard as the masks do.
LOSS_WEIGHT = 4.0


class Teacher:
    def __init__(self, model: str, blended: float, device: torch.device) -> None:
        checkpoint = Checkpoint.open(model)
        if not checkpoint.config.frozen_backbone or "rgb" not in checkpoint.config.modalities:
            raise InputError(f"teacher needs a model with a ViT for colour, such as accurate; {model} has none")
        self.network = load_network(checkpoint).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._backbone: Any = self.network.extractor.backbones[0]
        self.channels: int = self._backbone.frozen.embed_dim
        self._blended = blended

    @torch.no_grad()
    def teach(self, batch: Batch, seed: int) -> Batch:
        """The batch with hints for the scenes that colour alone sees, and with some of those blended and relabelled."""
        rows = batch.alone("rgb")
        if not (count := rows.stop - rows.start):
            return batch
        pixels, masks, made = batch.cameras["rgb"].pixels.clone(), batch.masks.clone(), round(self._blended * count)
        pictures = pixels[:count].permute(0, 3, 1, 2).float()
        if made:
            pictures[:made] = blend(pictures[:made], pictures[-made:].flip(0), torch.Generator().manual_seed(seed))
            pixels[:made] = pictures[:made].permute(0, 2, 3, 1).round()
        network = self.network
        seen = resize(pictures, network.config.sizes["rgb"]).permute(0, 2, 3, 1)
        tokens = self._backbone.tokens(network.extractor.normalise(seen))
        if made:
            logits = network.decode([network.encode("rgb", seen[:made], None, tokens[:made])[0]])[0]
            masks[rows][:made] = resize(logits.float(), masks.shape[-1]).sigmoid()
        last = tokens[:, -self.channels :].float()
        hints = (last - last.mean((0, 2, 3), keepdim=True)) / last.var((0, 2, 3)).mean().sqrt().clamp(min=1e-6)
        cameras = batch.cameras | {"rgb": batch.cameras["rgb"]._replace(pixels=pixels)}
        return batch._replace(cameras=cameras, masks=masks, hints=hints)


def blend(first: Tensor, second: Tensor, generator: torch.Generator) -> Tensor:
    """A third each: a part of `first`; `second` showing through it; and the two side by side."""
    count, side = len(first), first.shape[-1]
    kind, weight, angle, offset, zoom, x, y = torch.rand(7, count, 1, 1, generator=generator).to(first.device)
    zoom = torch.where(kind < 1 / 3, 0.4 + 0.4 * zoom, 0.7 + 0.6 * zoom)
    line = torch.linspace(-1, 1, side, device=first.device)
    across = (2 * torch.pi * angle).cos() * line + (2 * torch.pi * angle).sin() * line[:, None]
    beside = (20 * (across - 0.8 * offset)).sigmoid()
    share = torch.where(kind < 1 / 3, 0, torch.where(kind < 2 / 3, 0.1 + 0.4 * weight, beside))[:, None]
    reach = 0.2 + (1 - zoom).abs()
    places = torch.broadcast_tensors(zoom * line + reach * (2 * x - 1), zoom * line[:, None] + reach * (2 * y - 1))
    moved = F.grid_sample(first, torch.stack(places, -1), padding_mode="reflection", align_corners=True)
    return moved.lerp(second, share)


class HintLoss(nn.Module):
    """Predicts the hints from the two coarsest fused levels. It is for training only, and no part of the model."""

    def __init__(self, config: ModelConfig, channels: int) -> None:
        super().__init__()
        self.head = nn.Sequential(
            nn.Conv2d(sum(config.widths[-2:]), HEAD_WIDTH, 1, bias=False),
            nn.BatchNorm2d(HEAD_WIDTH),
            nn.GELU(),
            nn.Conv2d(HEAD_WIDTH, channels, 1),
        )

    def forward(self, fused: Sequence[Tensor], hints: Tensor) -> Tensor:
        side = fused[-2].shape[-1]
        predicted = self.head(torch.cat([resize(level, side).to(level.dtype) for level in fused[-2:]], 1))
        return LOSS_WEIGHT * F.mse_loss(predicted.float(), resize(hints, side))
