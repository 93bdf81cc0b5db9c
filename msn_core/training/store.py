"""Scenes that have been through a frozen backbone, kept on disk."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save_file

from msn_core.data.sampler import Sampler
from msn_core.model.msn import MSN
from msn_core.training.batches import Tensors, as_tensors


class Store:
    """The backbone is most of a step's cost, so it runs once for each scene. Each has a file."""

    def __init__(self, folder: Path, batches: int, slots: int, seed: int) -> None:
        self._folder, self._batches, self._slots, self._seed = folder, batches, slots, seed
        folder.mkdir(parents=True, exist_ok=True)

    def missing(self) -> list[int]:
        return [number for number in range(self._batches) if not self._path(number, self._slots - 1).exists()]

    @torch.no_grad()
    def add(self, number: int, sampler: Sampler, network: MSN, device: torch.device) -> None:
        scenes = [as_tensors(scene) for scene in sampler.batch(number)]
        backbone: Any = network.extractor.backbones[0]
        for name in network.config.modalities:
            if not (own := [scene for scene in scenes if f"{name}.pixels" in scene]):
                continue
            pixels = torch.stack([scene[f"{name}.pixels"] for scene in own]).to(device)
            tokens = backbone.tokens(network.extractor.normalise(pixels)).float().permute(0, 2, 3, 1).cpu()
            scales = tokens.abs().amax((1, 2), keepdim=True).clamp(min=1e-6) / 127
            for scene, values, scale in zip(own, tokens, scales, strict=True):
                scene[f"{name}.tokens"] = (values / scale).round().to(torch.int8).contiguous()
                scene[f"{name}.scale"] = scale.clone()
        for slot, scene in enumerate(scenes):
            partial = self._path(number, slot).with_suffix(".partial")
            save_file(scene, partial)
            partial.replace(self._path(number, slot))

    def batch(self, number: int) -> list[Tensors]:
        """Each pass over the store deals every slot's scenes anew, and mirrors half of them."""
        lap, place = divmod(number, self._batches)
        scenes = []
        for slot in range(self._slots):
            stored = int(np.random.default_rng([self._seed, lap, slot]).permutation(self._batches)[place])
            scene = load_file(self._path(stored, slot))
            if (stored + lap) % 2:
                scene = {
                    key: value.flip(2 if key.endswith(("mask", "coverage")) else 1) for key, value in scene.items()
                }
            scenes.append(scene)
        return scenes

    def _path(self, number: int, slot: int) -> Path:
        return self._folder / f"{number}-{slot}.safetensors"
