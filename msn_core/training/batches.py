"""Scenes as tensors, drawn fresh or from a store that holds a frozen backbone's output too."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from msn_core.data.sampler import Sampler, Scene
from msn_core.model.msn import MSN, CameraBatch

# One scene: "mask", and for each camera "<modality>.pixels", ".coverage" and, if stored, ".tokens" and ".scale".
Tensors = dict[str, Tensor]


class Batch(NamedTuple):
    cameras: dict[str, CameraBatch]
    shared: int  # How many scenes have several cameras.
    masks: Tensor  # B x 1 x H x W, from 0 to 1, in the order of the network's output


def as_tensors(scene: Scene) -> Tensors:
    tensors = {"mask": torch.from_numpy(scene.mask)[None]}
    for name, (pixels, coverage) in scene.views.items():
        seen = np.ones(pixels.shape[:2], np.float32) if coverage is None else coverage
        tensors[f"{name}.pixels"] = torch.from_numpy(pixels)
        tensors[f"{name}.coverage"] = torch.from_numpy((seen * 255).astype(np.uint8))[None]
    return tensors


def collate(scenes: Sequence[Tensors], modalities: Sequence[str], device: torch.device) -> Batch:
    def seen_by(scene: Tensors) -> list[str]:
        return [name for name in modalities if f"{name}.pixels" in scene]

    shared = [scene for scene in scenes if len(seen_by(scene)) > 1]
    cameras, ordered = {}, []
    for name in modalities:
        alone = [scene for scene in scenes if seen_by(scene) == [name]]
        rows = [row for row, scene in enumerate(shared) if name in seen_by(scene)]
        ordered += alone
        if own := alone + [shared[row] for row in rows]:
            fields = {
                key.rpartition(".")[2]: torch.stack([scene[key] for scene in own]).to(device)
                for key in own[0]
                if key.startswith(f"{name}.")
            }
            tokens = (fields["tokens"] * fields["scale"]).permute(0, 3, 1, 2) if "tokens" in fields else None
            # Colour is never partly seen. The others keep their coverage in any case, so that one graph serves.
            coverage = None if name == "rgb" and fields["coverage"].min() == 255 else fields["coverage"] / 255
            cameras[name] = CameraBatch(
                torch.tensor(rows, dtype=torch.long, device=device), fields["pixels"], coverage, tokens
            )
    return Batch(cameras, len(shared), torch.stack([scene["mask"] for scene in ordered + shared]).to(device) / 255)


class Store:
    """Batches that have been through the frozen backbone, which is most of a step's cost. One file a scene."""

    def __init__(self, folder: Path, batches: int, slots: int, seed: int) -> None:
        self._folder, self._batches, self._slots, self._seed = folder, batches, slots, seed
        folder.mkdir(parents=True, exist_ok=True)

    def missing(self) -> list[int]:
        return [number for number in range(self._batches) if not self._path(number, self._slots - 1).exists()]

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
