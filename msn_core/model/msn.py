"""The whole network (Fig. 2)."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from msn_core.model.config import ModelConfig
from msn_core.model.decoder import Decoder
from msn_core.model.fusion import DynamicFusion, Projected
from msn_core.model.switch import SwitchExtractor


class CameraBatch(NamedTuple):
    """The pictures that one modality adds to a batch of scenes."""

    rows: Tensor  # n: which scenes they belong to
    pixels: Tensor  # n x H x W x 3, uint8
    coverage: Tensor | None = None  # n x 1 x H x W, from 0 (unseen) to 1
    tokens: Tensor | None = None  # a frozen backbone's stored output


class MSN(nn.Module):
    """Finds salient objects in any non-empty subset of the config's modalities."""

    def __init__(self, config: ModelConfig, *, pretrained: bool = False) -> None:
        super().__init__()
        self.config = config
        self.extractor = SwitchExtractor(config, pretrained=pretrained)
        self.fusions = nn.ModuleList(
            DynamicFusion(config, level, channels) for level, channels in enumerate(self.extractor.channels)
        )
        self.decoder = Decoder(config)

    def encode(
        self, modality: str, pixels: Tensor, coverage: Tensor | None = None, tokens: Tensor | None = None
    ) -> tuple[list[Projected], Tensor]:
        """The half that depends on one camera alone: its five levels, and its modality logits."""
        levels = self.extractor(modality, pixels, coverage, tokens)
        projected = [
            fusion.project(features, coverage)  # type: ignore[operator]
            for fusion, features in zip(self.fusions, levels, strict=True)
        ]
        return projected, self.extractor.classify(levels[-1], coverage)

    def decode(self, cameras: Sequence[Sequence[Projected]], present: Tensor | None = None) -> list[Tensor]:
        """The half that merges cameras: four maps of saliency logits, finest first."""
        fused = [fusion([camera[level] for camera in cameras], present) for level, fusion in enumerate(self.fusions)]
        return self.decoder(fused)

    def forward(self, cameras: Mapping[str, CameraBatch], scenes: int) -> tuple[list[Tensor], dict[str, Tensor]]:
        """Saliency logits for a batch whose scenes may each have other cameras, and modality logits."""
        encoded, present, modality_logits = [], [], {}
        for modality, batch in cameras.items():
            levels, modality_logits[modality] = self.encode(modality, batch.pixels, batch.coverage, batch.tokens)
            encoded.append([_spread_level(level, batch.rows, scenes) for level in levels])
            present.append(_spread(torch.ones_like(batch.rows)[:, None], batch.rows, scenes))
        return self.decode(encoded, torch.cat(present, 1)), modality_logits


def _spread(values: Tensor, rows: Tensor, scenes: int) -> Tensor:
    """Put each value in its scene's row. The other rows are padding that fusion gives no weight."""
    last = values.movedim(1, -1)  # Keeps the channels-last layout.
    return last.new_zeros(scenes, *last.shape[1:]).index_copy(0, rows, last).movedim(-1, 1)


def _spread_level(level: Projected, rows: Tensor, scenes: int) -> Projected:
    coverage = None if level.coverage is None else _spread(level.coverage, rows, scenes)
    return Projected(_spread(level.value, rows, scenes), _spread(level.key_query, rows, scenes), coverage)
