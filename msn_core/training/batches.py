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
    masks: Tensor  # B x 1 x H x W, from 0 to 1


def as_tensors(scene: Scene) -> Tensors:
    tensors = {"mask": torch.from_numpy(scene.mask)[None]}
    for name, (pixels, coverage) in scene.views.items():
        seen = np.ones(pixels.shape[:2], np.float32) if coverage is None else coverage
        tensors[f"{name}.pixels"] = torch.from_numpy(pixels)
        tensors[f"{name}.coverage"] = torch.from_numpy((seen * 255).astype(np.uint8))[None]
    return tensors


def collate(scenes: Sequence[Tensors], modalities: Sequence[str], device: torch.device) -> Batch:
    cameras = {}
    for name in modalities:
        rows = [row for row, scene in enumerate(scenes) if f"{name}.pixels" in scene]
        if not rows:
            continue
        fields = {
            key.rpartition(".")[2]: torch.stack([scenes[row][key] for row in rows]).to(device)
            for key in scenes[rows[0]]
            if key.startswith(f"{name}.")
        }
        tokens = (fields["tokens"] * fields["scale"]).permute(0, 3, 1, 2) if "tokens" in fields else None
        cameras[name] = CameraBatch(
            torch.tensor(rows, device=device), fields["pixels"], fields["coverage"] / 255, tokens
        )
    return Batch(cameras, torch.stack([scene["mask"] for scene in scenes]).to(device) / 255)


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
        for name, camera in collate(scenes, network.config.modalities, device).cameras.items():
            tokens = backbone.tokens(network.extractor.normalise(camera.pixels)).float().permute(0, 2, 3, 1).cpu()
            scales = tokens.abs().amax((1, 2), keepdim=True).clamp(min=1e-6) / 127
            for row, values, scale in zip(camera.rows.tolist(), tokens, scales, strict=True):
                scenes[row][f"{name}.tokens"] = (values / scale).round().to(torch.int8).contiguous()
                scenes[row][f"{name}.scale"] = scale.clone()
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
