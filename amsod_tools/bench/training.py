"""Training steps, with the `fast` recipe's batch and `amsod train`'s defaults."""

import json
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from amsod_tools.bench.interfaces import Size, labelled_clip
from amsod_tools.bench.timing import Row, Timing, figures
from msn_core.model.checkpoint import Checkpoint
from msn_core.training.recipe import Recipe, load_recipe
from msn_core.training.trainer import Trainer

WARM_UP_STEPS = 2


def steps(start: Checkpoint, sizes: Sequence[Size], count: int) -> Iterator[Row]:
    recipe = load_recipe("fast", [f"model={json.dumps(asdict(start.config))}", f"steps={WARM_UP_STEPS + count}"])
    for size in sizes:
        timing = _time_steps(recipe, start, size)
        yield {
            "size": "x".join(map(str, size)),
            "scenes/s": round(len(recipe.slots) * 1000 / timing.p50, 1),
            **figures(timing),
            "memory MB": psutil.Process().memory_info().rss >> 20,
        }


def _time_steps(recipe: Recipe, start: Checkpoint, size: Size) -> Timing:
    clocks: list[tuple[float, float]] = []
    with TemporaryDirectory() as folder:
        data = labelled_clip(size, 4, Path(folder)).folder
        trainer = Trainer(recipe, data, data / "run", start=start, precision="fp32")
        trainer.run(
            lambda *_: clocks.append((time.perf_counter(), time.process_time())), compiled=False, save_every=1e9
        )
    wall, cpu = np.diff(clocks[WARM_UP_STEPS - 1 :], axis=0).T * 1000
    return Timing(float(np.median(wall)), float(np.percentile(wall, 99)), float(cpu.mean()))
