"""Distillation: a teacher's view of each colour picture, which the network learns to predict beside the mask.

A mask says little about a picture, so a small network ends up remembering its training set. These hints say what is
at every place in it.
"""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors.numpy import save_file
from torch import Tensor, nn

from msn_core.errors import InputError
from msn_core.model.checkpoint import Checkpoint
from msn_core.model.config import ModelConfig
from msn_core.model.layers import resize
from msn_core.model.weights import load_network
from msn_core.sensors.files import read_picture
from msn_core.sensors.prepare import check_picture, prepare
from msn_core.training.cpu import avoid_slow_bf16_kernels

HINTS = "hints.safetensors"
CHANNELS = 96
PICTURES_FOR_AXES = 256
HEAD_WIDTH = 256
# At this weight, the hints pull on the backbone about as hard as the masks do.
LOSS_WEIGHT = 8.0


@torch.no_grad()
def write_hints(
    file: Path, teacher: str, pictures: Mapping[str, Path], device: torch.device, progress: Callable[[int], None]
) -> None:
    """For each picture, the last layer of the teacher's ViT along its main axes, as side x side x CHANNELS."""
    checkpoint = Checkpoint.open(teacher)
    if not checkpoint.config.frozen_backbone:
        raise InputError(f"teacher needs a model with a ViT, such as accurate; {teacher} has none")
    if not pictures:
        raise InputError("teacher needs colour pictures, and no set has any")
    extractor, side = load_network(checkpoint).extractor.to(device), min(checkpoint.config.sizes.values())
    if torch.is_autocast_enabled("cpu"):
        avoid_slow_bf16_kernels(extractor)
    backbone: Any = extractor.backbones[0]

    def look_at(path: Path) -> Tensor:
        pixels = torch.from_numpy(prepare("colour", check_picture("colour", read_picture(path)), side).pixels)
        tokens = backbone.tokens(extractor.normalise(pixels[None].to(device)))
        return tokens[0, -backbone.frozen.embed_dim :].movedim(0, -1).float().cpu()

    paths = list(pictures.values())
    project = _main_axes(torch.stack([look_at(path) for path in paths[:: max(1, len(paths) // PICTURES_FOR_AXES)]]))
    hints = {}
    for name, path in pictures.items():
        hints[name] = project(look_at(path)).half().numpy()
        progress(len(hints))
    save_file(hints, partial := file.with_suffix(".partial"))
    partial.replace(file)


def _main_axes(tokens: Tensor) -> Callable[[Tensor], Tensor]:
    """A projection on the principal components, which leaves them a mean variance of one."""
    rows = tokens.flatten(0, -2).double()  # Doubles are safe from autocast.
    mean, (variances, axes) = rows.mean(0), torch.linalg.eigh(rows.T.cov())
    axes = axes[:, -CHANNELS:] / variances[-CHANNELS:].mean().sqrt().clamp(min=1e-6)
    return lambda values: (values.double() - mean) @ axes


class HintLoss(nn.Module):
    """Predicts the hints from the two coarsest fused levels. It is for training only, and no part of the model."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.head = nn.Sequential(
            nn.Conv2d(sum(config.widths[-2:]), HEAD_WIDTH, 1, bias=False),
            nn.BatchNorm2d(HEAD_WIDTH),
            nn.GELU(),
            nn.Conv2d(HEAD_WIDTH, CHANNELS, 1),
        )

    def forward(self, fused: Sequence[Tensor], hints: Tensor) -> Tensor:
        """A scene without a hint has zeros for one, and adds nothing."""
        predicted = self.head(torch.cat([resize(level, hints.shape[-1]).to(level.dtype) for level in fused[-2:]], 1))
        errors = (predicted.float() - hints).square().mean((1, 2, 3))
        return LOSS_WEIGHT * (errors * hints.flatten(1).any(1)).mean()
