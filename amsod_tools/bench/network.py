"""The network alone, against itself in eager PyTorch."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch
import yaml
from torch.utils.flop_counter import FlopCounterMode

from amsod_tools.bench.timing import Row, time_in_turns
from msn_core import Predictor
from msn_core.modalities import Subset, subsets_of
from msn_core.model.checkpoint import Checkpoint
from msn_core.model.config import ModelConfig
from msn_core.model.msn import MSN
from msn_core.model.weights import load_network, own_tensors
from msn_core.runtime.contract import run, trial_views
from msn_core.sensors.view import Array, View
from msn_core.training import RECIPES


def untrained(recipe: str, folder: Path) -> Path:
    """A checkpoint with a recipe's architecture and random weights, which is as fast as a trained one."""
    config = ModelConfig(**yaml.safe_load((RECIPES / f"{recipe}.yaml").read_bytes())["model"])
    torch.manual_seed(0)
    checkpoint = Checkpoint(folder / f"{recipe}.safetensors", config)
    checkpoint.write(own_tensors(MSN(config)))
    return checkpoint.path


def network_run(predictor: Predictor, subset: Subset) -> Callable[[], Array]:
    """From prepared pictures, new for every camera and fully seen as a peer's are, to probabilities."""
    views = {name: View(view.pixels) for name, view in trial_views(predictor.checkpoint.config.sizes).items()}
    return partial(run, predictor.engine, views, subset)


@torch.no_grad()  # In inference mode, as the eager engine runs, PyTorch 2.5 counts nothing.
def _flops(model: MSN, subset: Subset) -> int:
    views = trial_views(model.config.sizes)
    with FlopCounterMode(display=False) as counter:
        model.decode([model.encode(name, torch.tensor(views[name].pixels[None]))[0] for name in subset])
    return counter.get_total_flops()


def network(tuned: Predictor, eager: Predictor, seconds: float) -> Iterator[Row]:
    model = load_network(tuned.checkpoint).requires_grad_(False)
    parameters = sum(parameter.numel() for parameter in model.parameters())
    for subset in subsets_of(tuned.modalities):
        runs = {"tuned": network_run(tuned, subset), "eager": network_run(eager, subset)}
        expected = runs["eager"]()
        times = time_in_turns(runs, seconds)
        yield {
            "cameras": ",".join(subset),
            "parameters M": round(parameters / 1e6, 2),
            "GFLOPs": round(_flops(model, subset) / 1e9, 2),
            "p50 ms": round(times["tuned"].p50, 2),
            "p99 ms": round(times["tuned"].p99, 2),
            "FPS": round(1000 / times["tuned"].p50, 1),
            "eager fp32 ms": round(times["eager"].p50, 2),
            "speed-up": round(times["eager"].p50 / times["tuned"].p50, 1),
            "mean difference": round(float(np.abs(runs["tuned"]() - expected).mean()), 5),
        }
