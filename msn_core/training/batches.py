"""Scenes as tensors, and batches of them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from msn_core.data.sampler import Scene
from msn_core.model.msn import CameraBatch

# One scene: "mask", and for each camera "<modality>.pixels", ".coverage" and, if stored, ".tokens" and ".scale".
Tensors = dict[str, Tensor]


class Batch(NamedTuple):
    """Its masks and coverage are bytes, which are quick to move, until `on` makes them run from 0 to 1."""

    cameras: dict[str, CameraBatch]
    shared: int  # How many scenes have several cameras.
    masks: Tensor  # B x 1 x H x W, in the order of the network's output
    hints: Tensor | None = None  # A teacher's features of the scenes that colour alone sees.

    def on(self, device: torch.device | str) -> "Batch":
        cameras = {}
        for name, camera in self.cameras.items():
            moved = CameraBatch._make(None if one is None else one.to(device, non_blocking=True) for one in camera)
            cameras[name] = moved if moved.coverage is None else moved._replace(coverage=moved.coverage / 255)
        return Batch(cameras, self.shared, self.masks.to(device, non_blocking=True) / 255)

    def alone(self, modality: str) -> slice:
        """Where the scenes that only this camera sees lie among the masks."""
        start = 0
        for name, camera in self.cameras.items():
            stop = start + camera.alone
            if name == modality:
                return slice(start, stop)
            start = stop
        return slice(0, 0)


def as_tensors(scene: Scene) -> Tensors:
    tensors = {"mask": torch.from_numpy(scene.mask)[None]}
    for name, (pixels, coverage) in scene.views.items():
        seen = np.full(pixels.shape[:2], 255, np.uint8) if coverage is None else (coverage * 255).astype(np.uint8)
        tensors[f"{name}.pixels"] = torch.from_numpy(pixels)
        tensors[f"{name}.coverage"] = torch.from_numpy(seen)[None]
    return tensors


def collate(scenes: Sequence[Tensors], modalities: Sequence[str]) -> Batch:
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
                key.rpartition(".")[2]: torch.stack([scene[key] for scene in own])
                for key in own[0]
                if key.startswith(f"{name}.")
            }
            tokens = (fields["tokens"] * fields["scale"]).permute(0, 3, 1, 2) if "tokens" in fields else None
            # Colour is never partly seen. The others keep their coverage in any case, so that one graph serves.
            coverage = None if name == "rgb" and fields["coverage"].min() == 255 else fields["coverage"]
            cameras[name] = CameraBatch(torch.tensor(rows, dtype=torch.long), fields["pixels"], coverage, tokens)
    return Batch(cameras, len(shared), torch.stack([scene["mask"] for scene in ordered + shared]))
