"""The whole network (Fig. 2)."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from msn_core.model.backbones import VitBackbone
from msn_core.model.config import ModelConfig
from msn_core.model.decoder import Decoder
from msn_core.model.fusion import DynamicFusion, PixelFusion, Projected
from msn_core.model.switch import LightExtractor, SwitchExtractor


class CameraBatch(NamedTuple):
    """The pictures that one modality adds to a batch: first its scenes alone, then those shared with others."""

    rows: Tensor  # For the last pictures: which of the batch's shared scenes each belongs to.
    pixels: Tensor  # n x H x W x 3, uint8
    coverage: Tensor | None = None  # n x 1 x H x W, from 0 (unseen) to 1
    tokens: Tensor | None = None  # a frozen backbone's stored output

    @property
    def alone(self) -> int:
        """How many of its scenes no other camera sees."""
        return len(self.pixels) - len(self.rows)


class Outputs(NamedTuple):
    """Their scenes are each camera's own in turn, and then the shared ones. Levels come finest first."""

    maps: list[Tensor]  # Saliency logits
    fused: list[Tensor]
    modality_logits: dict[str, Tensor]  # For each camera's pictures


class MSN(nn.Module):
    """Finds salient objects in any non-empty subset of the config's modalities."""

    def __init__(self, config: ModelConfig, *, pretrained: bool = False) -> None:
        super().__init__()
        self.extractor = SwitchExtractor(config, pretrained=pretrained)
        channels, fusion = self.extractor.channels, PixelFusion if config.fusion == "pixel" else DynamicFusion
        self.fusions = nn.ModuleList(fusion(config, level, inputs) for level, inputs in enumerate(channels))
        self.decoder = Decoder(config)
        self.light = LightExtractor(config, channels, pretrained=pretrained) if config.light_backbone else None
        self.configure(config)

    def configure(self, config: ModelConfig) -> None:
        """Take another variant of the config. Call it too after a frozen backbone's weights have changed."""
        self.config = config
        for fusion in self.fusions:
            fusion.config = config  # type: ignore[assignment]
        for backbone in self.extractor.backbones:
            if isinstance(backbone, VitBackbone):
                backbone.fit_positions(config)

    def encode(
        self,
        modality: str,
        pixels: Tensor,
        coverage: Tensor | None = None,
        tokens: Tensor | None = None,
        alone: int = 0,
    ) -> tuple[list[Projected], Tensor]:
        """The half that depends on one camera alone: its five levels, and its modality logits."""
        if self.light and modality in self.config.light_cameras:
            levels = self.light(modality, pixels, coverage)
        else:
            levels = self.extractor(modality, pixels, coverage, tokens)
        projected = [
            fusion.project(features, coverage, alone)  # type: ignore[operator]
            for fusion, features in zip(self.fusions, levels, strict=True)
        ]
        return projected, self.extractor.classify(levels[-1], coverage)

    def decode(self, cameras: Sequence[Sequence[Projected]]) -> list[Tensor]:
        """The half that merges cameras: four maps of saliency logits, finest first."""
        return self.decoder(
            [fusion([camera[level] for camera in cameras]) for level, fusion in enumerate(self.fusions)]
        )

    def forward(self, cameras: Mapping[str, CameraBatch], shared: int) -> Outputs:
        """For a batch whose scenes may each have other cameras, `shared` of them several."""
        encoded, modality_logits = [], {}
        for modality, batch in cameras.items():
            levels, modality_logits[modality] = self.encode(
                modality, batch.pixels, batch.coverage, batch.tokens, batch.alone
            )
            encoded.append([_split(level, batch, shared) for level in levels])
        present = torch.cat(
            [_spread(torch.ones_like(one.rows)[:, None], one.rows, shared) for one in cameras.values()], 1
        )
        fused = []
        for level, fusion in enumerate(self.fusions):
            alone, together = zip(*(camera[level] for camera in encoded), strict=True)
            parts = [*alone, fusion(together, present)] if shared else alone
            fused.append(torch.cat([part.movedim(1, -1) for part in parts]).movedim(-1, 1))
        return Outputs(self.decoder(fused), fused, modality_logits)


def _split(level: Projected, batch: CameraBatch, shared: int) -> tuple[Tensor, Projected]:
    """The values of a camera's own scenes, which need no fusion (Eq. 9), and its part in the shared ones."""
    own, rows = batch.alone, batch.rows
    alone, value = level.value.split([own, len(rows)])
    coverage = None if level.coverage is None else _spread(level.coverage[own:], rows, shared)
    return alone, Projected(_spread(value, rows, shared), _spread(level.key_query, rows, shared), coverage)


def _spread(values: Tensor, rows: Tensor, scenes: int) -> Tensor:
    """Put each value in its scene's row. The other rows are padding that fusion gives no weight."""
    last = values.movedim(1, -1)  # Keeps the channels-last layout.
    return last.new_zeros(scenes, *last.shape[1:]).index_copy(0, rows, last).movedim(-1, 1)
