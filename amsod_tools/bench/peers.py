"""Other networks against ours, in turns within one run."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from amsod_tools.bench.network import network_run
from amsod_tools.bench.timing import Row, time_in_turns
from amsod_tools.rehearsal.scene import clip
from msn_core import InputError, Predictor
from msn_core.modalities import CAMERAS, COLOUR, Subset, subsets_of
from msn_core.parallel import allowed_cores
from msn_core.runtime.engines.openvino import cpu_settings
from msn_core.runtime.quiet_openvino import ov

Run = Callable[[], object]


class Peer(NamedTuple):
    pictures: int  # How many it takes.
    run: Run


def networks(models: Mapping[str, Predictor], paths: Sequence[Path], seconds: float) -> Iterator[Row]:
    """Graphs race our networks in one runtime, from prepared pictures to the map."""
    return _race(models, network_run, {path.stem: _graph(path) for path in paths}, seconds)


def programs(models: Mapping[str, Predictor], paths: Sequence[Path], seconds: float) -> Iterator[Row]:
    """Eager PyTorch programs race the whole Predictor, on 640x480 pictures."""
    pictures: dict[str, Any] = clip(1, dict.fromkeys(CAMERAS, (640, 480)))

    def predict(predictor: Predictor, subset: Subset) -> Run:
        return partial(predictor, **{name: pictures[name][0] for name in subset})

    return _race(models, predict, {name: peer for path in paths for name, peer in _program(path).items()}, seconds)


def _graph(path: Path) -> Peer:
    core = ov.Core()
    try:
        request = core.compile_model(path, "CPU", cpu_settings(core, allowed_cores())).create_infer_request()
        inputs = [np.random.default_rng(0).random(tuple(port.shape), np.float32) for port in request.model_inputs]
    except RuntimeError as error:
        cause = str(error).strip().rpartition("\n")[2]
        raise InputError(f"OpenVINO cannot run {path} as a graph with inputs of fixed sizes: {cause}") from None
    return Peer(len(inputs), partial(request.infer, inputs, share_outputs=True))


def _program(path: Path) -> dict[str, Peer]:
    """With autograd on, as many published test scripts leave it, and off."""
    program = torch.export.load(path)
    arguments, options = program.example_inputs
    run, pictures = partial(program.module().forward, *arguments, **options), len(arguments) + len(options)
    return {
        f"{path.stem}, eager": Peer(pictures, run),
        f"{path.stem}, eager, autograd off": Peer(pictures, torch.no_grad()(lambda: run())),
    }


def _race(
    models: Mapping[str, Predictor],
    run_of: Callable[[Predictor, Subset], Run],
    peers: Mapping[str, Peer],
    seconds: float,
) -> Iterator[Row]:
    """Ours take colour, and as many pictures as each peer does. A peer is compared with our slowest such subset."""
    counts = {1, *(peer.pictures for peer in peers.values())}
    ours = {
        f"{name} with {','.join(subset)}": (name, subset)
        for name, model in models.items()
        for subset in subsets_of([camera for camera in model.modalities if camera in CAMERAS])
        if COLOUR in subset and len(subset) in counts
    }
    runs = {key: run_of(models[name], subset) for key, (name, subset) in ours.items()}
    times = time_in_turns(runs | {name: peer.run for name, peer in peers.items()}, seconds)
    for key, (name, subset) in ours.items():
        yield {"network": name, "pictures": ",".join(subset), "p50 ms": round(times[key].p50, 2)}
    for name, peer in peers.items():
        alike = sorted((times[key].p50, model) for key, (model, subset) in ours.items() if len(subset) == peer.pictures)
        ratios = {f"over {model}": round(times[name].p50 / p50, 2) for p50, model in alike}  # The slowest stays.
        yield {"network": name, "pictures": peer.pictures, "p50 ms": round(times[name].p50, 2), **ratios}
