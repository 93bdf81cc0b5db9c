"""The network alone, against peers, and the Predictor at each size of picture."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from amsod_ros.bench.timing import time_in_turns
from amsod_ros.rehearsal.scene import clip
from msn_core import Predictor
from msn_core.modalities import CAMERAS, Subset, subsets_of
from msn_core.sensors.prepare import prepare
from msn_core.sensors.view import Array, View

SIZES = ((160, 120), (640, 480), (1280, 720), (1920, 1080), (3840, 2160))
Row = dict[str, Any]


def _views(predictor: Predictor) -> dict[str, View]:
    """Real pictures, fully covered, as a peer's are. A modality that the clip lacks gets its colour picture."""
    pictures, sizes = clip(1), predictor.checkpoint.config.sizes
    return {
        name: View(prepare(name, pictures.get(name, pictures["rgb"])[0], side).pixels) for name, side in sizes.items()
    }


def _network(predictor: Predictor, views: dict[str, View], subset: Subset) -> Array:
    return predictor.engine.decode([predictor.engine.encode(name, views[name]) for name in subset])


def network(tuned: Predictor, eager: Predictor, seconds: float) -> Iterator[Row]:
    from torch.utils.flop_counter import FlopCounterMode

    views = _views(tuned)
    for subset in subsets_of(tuned.modalities):
        runs = {"tuned": partial(_network, tuned, views, subset), "eager": partial(_network, eager, views, subset)}
        with FlopCounterMode(display=False) as counter:
            expected = runs["eager"]()
        times = time_in_turns(runs, seconds)
        yield {
            "cameras": ",".join(subset),
            "GFLOPs": round(counter.get_total_flops() / 1e9, 2),
            "p50 ms": round(times["tuned"].p50, 2),
            "p99 ms": round(times["tuned"].p99, 2),
            "FPS": round(1000 / times["tuned"].p50),
            "eager fp32 ms": round(times["eager"].p50, 2),
            "speed-up": round(times["eager"].p50 / times["tuned"].p50, 1),
            "mean difference": round(float(np.abs(runs["tuned"]() - expected).mean()), 5),
        }


def peers(tuned: Predictor, graphs: Sequence[Path], seconds: float) -> Iterator[Row]:
    """Other networks' ONNX graphs against ours with two cameras, in the same CPU runtime and precision."""
    from msn_core.runtime.openvino_engine import cpu_settings
    from msn_core.runtime.quiet_openvino import ov

    views, core = _views(tuned), ov.Core()
    pairs = [subset for subset in subsets_of(tuned.modalities) if len(subset) == 2 and subset[0] == "rgb"]
    runs: dict[str, Any] = {",".join(subset): partial(_network, tuned, views, subset) for subset in pairs}
    for path in graphs:
        request = core.compile_model(path, "CPU", cpu_settings(core)).create_infer_request()
        inputs = [np.random.default_rng(0).random(tuple(port.shape), np.float32) for port in request.model_inputs]
        runs[path.stem] = partial(request.infer, inputs, share_outputs=True)
    times = time_in_turns(runs, seconds)
    fastest = min(times[path.stem].p50 for path in graphs)
    for name, timing in times.items():
        yield {
            "network": name,
            "p50 ms": round(timing.p50, 2),
            "against the fastest peer": round(fastest / timing.p50, 2),
        }


def predictor_sizes(predictor: Predictor, seconds: float) -> Iterator[Row]:
    """From arrays to the full-size map, with every camera at that size."""
    for size in SIZES:
        pictures = clip(1, dict.fromkeys(CAMERAS, size))
        for subset in subsets_of([name for name in CAMERAS if name in predictor.modalities]):
            given: dict[str, Any] = {name: pictures[name][0] for name in subset}
            timing = time_in_turns({"": partial(predictor, **given)}, seconds / 4)[""]
            yield {
                "size": "x".join(map(str, size)),
                "cameras": ",".join(subset),
                "p50 ms": round(timing.p50, 2),
                "p99 ms": round(timing.p99, 2),
                "CPU ms": round(timing.cpu, 2),
                "memory MB": psutil.Process().memory_info().rss >> 20,
            }
