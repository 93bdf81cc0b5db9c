"""Scenes as tensors, and batches of them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from msn_core.data.sampler import Scene
from msn_core.model.msn import CameraBatch

# One scene: "mask", perhaps "hint", and for each camera "<modality>.pixels", ".coverage" and, if stored, ".tokens"
# and ".scale".
Tensors = dict[str, Tensor]


class Batch(NamedTuple):
    cameras: dict[str, CameraBatch]
    shared: int  # How many scenes have several cameras.
    masks: Tensor  # B x 1 x H x W, from 0 to 1, in the order of the network's output
    hints: Tensor | None  # B x C x h x w, likewise; zeros for a scene that has none


def as_tensors(scene: Scene) -> Tensors:
    tensors = {"mask": torch.from_numpy(scene.mask)[None]}
    if scene.hint is not None:
        tensors["hint"] = torch.from_numpy(scene.hint)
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
    ordered += shared
    masks = torch.stack([scene["mask"] for scene in ordered]).to(device) / 255
    hints = None
    if (like := next((scene["hint"] for scene in ordered if "hint" in scene), None)) is not None:
        hints = torch.stack([scene.get("hint", 0 * like) for scene in ordered]).to(device).permute(0, 3, 1, 2)
    return Batch(cameras, len(shared), masks, hints)
