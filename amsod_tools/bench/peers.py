"""Other two-camera networks against ours, on the CPU."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from amsod_tools.bench.network import network_run
from amsod_tools.bench.timing import Row, time_in_turns
from amsod_tools.rehearsal.scene import clip
from msn_core import InputError, Predictor
from msn_core.modalities import CAMERAS
from msn_core.parallel import allowed_cores
from msn_core.runtime.engines.openvino import cpu_settings
from msn_core.runtime.quiet_openvino import ov

Runs = dict[str, Callable[[], object]]
PAIRS = (("rgb", "depth"), ("rgb", "thermal"))


def peers(predictor: Predictor, paths: Sequence[Path], seconds: float) -> Iterator[Row]:
    """ONNX graphs race our network in one runtime and precision. Eager PyTorch programs race the whole Predictor."""
    if other := [path for path in paths if path.suffix not in (".onnx", ".pt2")]:
        raise InputError(f"{other[0]} must be an .onnx graph, or a .pt2 program from torch.export.save")
    if graphs := {path.stem: graph_run(path) for path in paths if path.suffix == ".onnx"}:
        ours: Runs = {f"network, {','.join(pair)}": network_run(predictor, pair) for pair in PAIRS}
        yield from _race(ours, graphs, seconds)
    if programs := {name: run for path in paths if path.suffix == ".pt2" for name, run in _program_runs(path).items()}:
        pictures: dict[str, Any] = clip(1, dict.fromkeys(CAMERAS, (640, 480)))
        ours = {
            f"Predictor at 640x480, {','.join(pair)}": partial(predictor, **{name: pictures[name][0] for name in pair})
            for pair in PAIRS
        }
        yield from _race(ours, programs, seconds)


def graph_run(path: Path) -> Callable[[], object]:
    core = ov.Core()
    request = core.compile_model(path, "CPU", cpu_settings(core, allowed_cores())).create_infer_request()
    inputs = [np.random.default_rng(0).random(tuple(port.shape), np.float32) for port in request.model_inputs]
    return partial(request.infer, inputs, share_outputs=True)


def _program_runs(path: Path) -> Runs:
    """With autograd on, as many published test scripts leave it, and off."""
    program = torch.export.load(path)
    arguments, options = program.example_inputs
    run = partial(program.module().forward, *arguments, **options)
    return {f"{path.stem}, eager": run, f"{path.stem}, eager, autograd off": torch.no_grad()(lambda: run())}


def _race(ours: Runs, theirs: Runs, seconds: float) -> Iterator[Row]:
    times = time_in_turns(ours | theirs, seconds)
    fastest = min(times[name].p50 for name in theirs)
    for name, timing in times.items():
        yield {
            "network": name,
            "p50 ms": round(timing.p50, 2),
            "against the fastest peer": round(fastest / timing.p50, 2),
        }
