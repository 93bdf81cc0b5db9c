"""The modality switch feature extractor (MSFE, Eq. 4-7)."""

import torch
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn

from msn_core.errors import InputError
from msn_core.model.backbones import ConvBackbone, VitBackbone
from msn_core.model.config import ModelConfig
from msn_core.model.layers import conv_block, covered_mean
from msn_core.model.norm import split_norms


def _backbone(config: ModelConfig, pretrained: bool) -> ConvBackbone | VitBackbone:
    if config.frozen_backbone:  # Its weights are loaded, and checked, by msn_core.model.weights.
        return VitBackbone(config.backbone, config.tuned_blocks)
    return ConvBackbone(config.backbone, pretrained=pretrained)


class SwitchExtractor(nn.Module):
    """One backbone for all modalities, with each level's channels weighted by a gate (Eq. 5-6).

    Departure: a gate is twice the sigmoid and starts at one, so that it leaves a pretrained backbone's
    output unchanged. A plain sigmoid would halve it at each of five levels.
    """

    mean: Tensor
    std: Tensor
    indicators: Tensor

    def __init__(self, config: ModelConfig, *, pretrained: bool) -> None:
        super().__init__()
        self.config = config
        count = len(config.modalities)
        streams = [_backbone(config, pretrained) for _ in range(count if config.multi_stream else 1)]
        self.backbones = nn.ModuleList(streams)
        self.channels: list[int] = streams[0].channels
        self.norms = [] if config.multi_stream else split_norms(self.backbones, count)
        self.gates = nn.ModuleList()
        if config.switch != "none":
            for previous, width in zip([count, *self.channels], self.channels, strict=False):
                gate = nn.Conv2d(previous + (0 if config.switch == "no_miwg" else width), width, 1)
                for parameter in gate.parameters():
                    nn.init.zeros_(parameter)
                self.gates.append(gate)
        self.classifier = nn.Linear(self.channels[-1], count)
        indicators = torch.eye(count) * (config.switch != "no_indicator")
        self.register_buffer("indicators", indicators[:, :, None, None], persistent=False)
        self.register_buffer("mean", 255 * torch.tensor(IMAGENET_DEFAULT_MEAN), persistent=False)
        self.register_buffer("std", 255 * torch.tensor(IMAGENET_DEFAULT_STD), persistent=False)

    def fix_levels(self, count: int) -> None:
        """Keep the finest levels and their gates from training, which spares their backward pass."""
        if count and self.config.frozen_backbone:
            raise InputError(f"fixed_levels is for a convolutional backbone, not {self.config.backbone}")
        self.gates[:count].requires_grad_(False)
        for backbone in self.backbones:
            if isinstance(backbone, ConvBackbone):
                backbone.stages[:count].requires_grad_(False)

    def normalise(self, pixels: Tensor) -> Tensor:
        """B x H x W x 3 bytes to the backbone's input."""
        # Whole rows at a time, because vector units do poorly on an innermost axis of three.
        mean, std = (values.repeat(int(pixels.shape[2])) for values in (self.mean, self.std))
        return ((pixels.flatten(2).to(mean.dtype) - mean) / std).reshape(pixels.shape).permute(0, 3, 1, 2)

    def forward(self, modality: str, pixels: Tensor, coverage: Tensor | None, tokens: Tensor | None) -> list[Tensor]:
        index = self.config.modalities.index(modality)
        for norm in self.norms:
            norm.active = index
        weights = [self.indicators[index].expand(pixels.shape[0], -1, -1, -1)]

        def gate(features: Tensor) -> Tensor:
            if not self.gates:
                return features
            drive = weights[-1].to(features.dtype)
            if self.config.switch != "no_miwg":
                drive = torch.cat([drive, covered_mean(features, coverage)], 1)
            weights.append(2 * torch.sigmoid(self.gates[len(weights) - 1](drive)))
            return features * weights[-1]

        return self.backbones[index if self.config.multi_stream else 0](self.normalise(pixels), gate, tokens)

    def classify(self, coarsest: Tensor, coverage: Tensor | None) -> Tensor:
        """Logits of the modality that gave these features (Eq. 7)."""
        return self.classifier(covered_mean(coarsest, coverage).flatten(1))


class LightExtractor(nn.Module):
    """A small extractor whose levels are brought to a larger one's channels, so that the two share all that follows.

    The paper has nothing like it. Depth and thermal pictures hold little that a ViT's training prepared it for, and
    this reads them nearly as well in a twentieth of the time.
    """

    def __init__(self, config: ModelConfig, channels: list[int], *, pretrained: bool) -> None:
        super().__init__()
        self.modalities = config.modalities
        self.extractor = SwitchExtractor(config.light, pretrained=pretrained)
        self.bridges = nn.ModuleList(
            conv_block(inputs, outputs, kernel=1 if level < 2 else 3)
            for level, (inputs, outputs) in enumerate(zip(self.extractor.channels, channels, strict=True))
        )
        self.norms = split_norms(self.bridges, len(self.modalities))

    def forward(self, modality: str, pixels: Tensor, coverage: Tensor | None) -> list[Tensor]:
        for norm in self.norms:
            norm.active = self.modalities.index(modality)
        levels = self.extractor(modality, pixels, coverage, None)
        return [bridge(features) for bridge, features in zip(self.bridges, levels, strict=True)]
