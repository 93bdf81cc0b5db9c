"""Brings each step's batch to the device. A GPU would wait for one core, so the others draw batches ahead of it."""

from collections.abc import Callable, Iterator

import torch
from accelerate import Accelerator
from torch.utils.data import DataLoader, Dataset

from msn_core.model.config import ModelConfig
from msn_core.parallel import allowed_cores
from msn_core.training.batches import Batch, Tensors, collate

# The sizes that a step trains, and its scenes.
Drawn = tuple[ModelConfig, list[Tensors]]

MOST_WORKERS = 16


class _Steps(Dataset[tuple[ModelConfig, Batch]]):
    def __init__(self, draw: Callable[[int], Drawn]) -> None:
        self._draw = draw

    def __getitem__(self, step: int) -> tuple[ModelConfig, Batch]:
        config, scenes = self._draw(step)
        return config, collate(scenes, config.modalities)


def spare_cores(accelerator: Accelerator) -> int:
    """Those that each process may draw batches on. Training on a CPU leaves none."""
    if accelerator.device.type == "cpu":
        return 0
    return min(MOST_WORKERS, max(0, allowed_cores() // min(accelerator.num_processes, torch.cuda.device_count()) - 1))


def feed(
    draw: Callable[[int], Drawn], steps: range, workers: int, device: torch.device
) -> Iterator[tuple[ModelConfig, Batch]]:
    loader = DataLoader(
        _Steps(draw),
        batch_size=None,
        sampler=steps,
        num_workers=workers,
        pin_memory=device.type == "cuda",
        multiprocessing_context="fork" if workers else None,  # So that they share the decoded pictures.
    )
    for config, batch in loader:
        yield config, batch.on(device)
