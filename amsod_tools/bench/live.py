"""The node, from a camera's publish to a subscriber's receipt. Cameras have stock DDS settings."""

import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import psutil
from sensor_msgs.msg import Image

from amsod_ros.inputs.decode import stamp_seconds
from amsod_ros.transport import use_large_image_transport
from amsod_tools.bench.timing import Row
from amsod_tools.rehearsal.probe import Probe, wait_for
from amsod_tools.rehearsal.processes import Process, running, start_node, start_replay
from amsod_tools.rehearsal.scene import SIZES, write_clip
from amsod_tools.rehearsal.tour import ROUTE, switch, visit
from msn_core.modalities import parse_subset

_HD = (1280, 720)
TYPICAL = SIZES | {"rgb": _HD}
LOADS = {
    "640x480 colour + depth at 30 Hz, thermal at 9 Hz": (SIZES, 30),
    "720p colour + 640x480 depth at 30 Hz, thermal at 9 Hz": (TYPICAL, 30),
    "720p colour + depth at 60 Hz": ({"rgb": _HD, "depth": _HD}, 60),
    "1080p colour at 30 Hz": ({"rgb": (1920, 1080)}, 30),
}
ROUNDS = 3
LONGEST_START = 120


class _Bench(NamedTuple):
    probe: Probe
    latencies: list[float]  # Milliseconds from each mask's stamp to its arrival here.

    def watch(self, seconds: float) -> list[float]:
        self.latencies.clear()
        time.sleep(seconds)
        return self.latencies.copy()

    def measure(self, node: Process, seconds: float) -> Row:
        process = psutil.Process(node.child.pid)
        process.cpu_percent()
        latencies = self.watch(seconds)
        return {
            "masks/s": round(len(latencies) / seconds, 1),
            **_percentiles(latencies),
            "CPU %": round(process.cpu_percent(), 1),
            "memory MB": process.memory_info().rss >> 20,
        }


def _percentiles(latencies: Sequence[float]) -> Row:
    return {f"p{p} ms": round(float(np.percentile(latencies, p)), 1) for p in (50, 99) if latencies}


@contextmanager
def _cameras(sizes: Mapping[str, tuple[int, int]], rate: float, thermal_rate: float = 9) -> Iterator[_Bench]:
    use_large_image_transport()
    rates = "--rate", str(rate), "--thermal-rate", str(thermal_rate)
    with (
        tempfile.TemporaryDirectory() as folder,
        running(start_replay(write_clip(Path(folder), 12, sizes), *rates)),
        closing(Probe()) as probe,
    ):
        latencies: list[float] = []
        probe.node.create_subscription(
            Image, "saliency/mask", lambda mask: latencies.append((time.time() - stamp_seconds(mask.header)) * 1000), 10
        )
        time.sleep(2)
        yield _Bench(probe, latencies)


def loads(parameters: Mapping[str, Any], seconds: float) -> Iterator[Row]:
    for name, (sizes, rate) in LOADS.items():
        with _cameras(sizes, rate) as bench:
            started = time.time()
            with running(start_node(parameters)) as node:
                first = bench.probe.next_status(timeout=LONGEST_START).received - started
                bench.probe.next_status(",".join(sizes))
                time.sleep(1)
                working = bench.measure(node, seconds)
                bench.probe.set({"active_modalities": ""})
                time.sleep(0.5)
                paused = bench.measure(node, 2)["CPU %"]
        yield {"cameras": name, **working, "paused CPU %": paused, "first mask s": round(first, 1)}


def at_sizes(parameters: Mapping[str, Any], sizes: Sequence[tuple[int, int]], seconds: float) -> Iterator[Row]:
    """Colour and depth at each size, with a 160x120 thermal camera. Above 1080p they run at 10 Hz, not 30."""
    for size in sizes:
        rate = 30 if size[0] <= 1920 else 10
        with _cameras(SIZES | {"rgb": size, "depth": size}, rate) as bench, running(start_node(parameters)) as node:
            bench.probe.next_status(timeout=LONGEST_START)
            for names in ROUTE:
                switch(bench.probe, parse_subset(names))
                time.sleep(0.3)
                yield {"size": "x".join(map(str, size)), "cameras": names, **bench.measure(node, seconds)}


def against_rivals(parameters: Mapping[str, Any], network_ms: float, seconds: float) -> Iterator[Row]:
    """Ours, the floor and eager PyTorch take turns on the same cameras."""
    rivals = {
        "amsod": ("amsod_ros",),
        "the floor, plus the network's time": ("amsod_tools.bench.rivals", "floor"),
        "eager, on stock transport": ("amsod_tools.bench.rivals", "eager"),
    }
    samples: dict[str, list[float]] = {name: [] for name in rivals}
    with _cameras(TYPICAL, 30) as bench:
        for name, program in [*rivals.items()] * ROUNDS:
            with running(start_node(parameters, program=program)):
                bench.latencies.clear()
                wait_for(lambda: bench.latencies, LONGEST_START, f"a mask from {name}")
                time.sleep(1)
                added = network_ms if "floor" in program else 0
                samples[name] += [latency + added for latency in bench.watch(seconds / ROUNDS)]
    for name, latencies in samples.items():
        yield {
            "node": name,
            "masks/s": round(len(latencies) / seconds, 1),
            **_percentiles(latencies),
            "amsod's p50 over this": round(float(np.median(samples["amsod"]) / np.median(latencies)), 2),
        }


def switches(parameters: Mapping[str, Any], seconds: float, thermal_rate: float) -> Iterator[Row]:
    with _cameras(SIZES, 30, thermal_rate) as bench, running(start_node(parameters)):
        bench.probe.next_status(ROUTE[-1], timeout=LONGEST_START)
        for names in ROUTE:
            stop = visit(bench.probe, parse_subset(names), seconds)
            yield {
                name.replace("_", " "): value if isinstance(value, str) else round(value, 1)
                for name, value in stop._asdict().items()
            }
