"""The node, from a camera's publish to a subscriber's receipt. Cameras have stock DDS settings."""

import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from sensor_msgs.msg import Image

from amsod_ros.inputs.decode import stamp_seconds
from amsod_ros.rehearsal.probe import Probe
from amsod_ros.rehearsal.processes import running, start_node, start_replay
from amsod_ros.rehearsal.scene import SIZES, write_clip
from amsod_ros.rehearsal.tour import ROUTE, visit
from amsod_ros.transport import use_large_image_transport
from msn_core.modalities import parse_subset

Row = dict[str, Any]
_HD = (1280, 720)
LOADS = {
    "640x480 colour + depth at 30 Hz, thermal at 9 Hz": (SIZES, 30),
    "720p colour + 640x480 depth at 30 Hz, thermal at 9 Hz": (SIZES | {"rgb": _HD}, 30),
    "720p colour + depth at 60 Hz": ({"rgb": _HD, "depth": _HD}, 60),
    "1080p colour at 30 Hz": ({"rgb": (1920, 1080)}, 30),
}


@contextmanager
def _cameras(sizes: Mapping[str, tuple[int, int]], rate: float, thermal_rate: float) -> Iterator[Probe]:
    use_large_image_transport()
    with (
        tempfile.TemporaryDirectory() as folder,
        running(
            start_replay(write_clip(Path(folder), 12, sizes), "--rate", str(rate), "--thermal-rate", str(thermal_rate))
        ),
        closing(Probe()) as probe,
    ):
        time.sleep(2)
        yield probe


def loads(parameters: Mapping[str, Any], seconds: float) -> Iterator[Row]:
    for name, (sizes, rate) in LOADS.items():
        with _cameras(sizes, rate, 9) as probe:
            yield {"cameras": name, **_under_load(probe, parameters, ",".join(sizes), seconds)}


def _under_load(probe: Probe, parameters: Mapping[str, Any], cameras: str, seconds: float) -> Row:
    latencies: list[float] = []
    probe.node.create_subscription(
        Image, "saliency/mask", lambda m: latencies.append(time.time() - stamp_seconds(m.header)), 10
    )
    started = time.time()
    with running(start_node(parameters)) as node:
        first = probe.next_status(timeout=120).received - started
        probe.next_status(cameras)
        time.sleep(1)
        process = psutil.Process(node.child.pid)
        process.cpu_percent()
        latencies.clear()
        time.sleep(seconds)
        measured, busy, memory = latencies.copy(), process.cpu_percent(), process.memory_info().rss >> 20
        probe.set({"active_modalities": ""})
        time.sleep(0.5)
        process.cpu_percent()
        time.sleep(2)
        return {
            "masks/s": round(len(measured) / seconds, 1),
            "p50 ms": round(float(np.median(measured)) * 1000, 1),
            "p99 ms": round(float(np.percentile(measured, 99)) * 1000, 1),
            "CPU %": round(busy),
            "paused CPU %": process.cpu_percent(),
            "memory MB": memory,
            "first mask s": round(first, 1),
        }


def switches(parameters: Mapping[str, Any], seconds: float, thermal_rate: float) -> Iterator[Row]:
    with _cameras(SIZES, 30, thermal_rate) as probe, running(start_node(parameters)):
        probe.next_status(ROUTE[-1], timeout=120)
        for names in ROUTE:
            stop = visit(probe, parse_subset(names), seconds)
            yield {
                name.replace("_", " "): value if isinstance(value, str) else round(value, 1)
                for name, value in stop._asdict().items()
            }
