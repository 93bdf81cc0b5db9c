"""Whether this processor runs a graph rightly, and faster, in int8. Some saturate, and some gain nothing."""

import json
import logging
import math
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from msn_core.runtime.quiet_openvino import ov
from msn_core.sensors.view import Array, View

log = logging.getLogger(__name__)

# Of the features' size. Rounding alone comes to under half of this, and saturated sums to far more.
LARGEST_ERROR = 0.2
TIMED_RUNS = 5


def int8_pays(core: Any, settings: dict[str, Any], read: Callable[[bool], Any], view: View, folder: Path) -> bool:
    """`read` gives an encoder's graph in int8 or not. The answer is kept in `folder`, for this processor."""
    machine = (
        f"{core.get_property('CPU', 'FULL_DEVICE_NAME')} {ov.get_version()} {settings['INFERENCE_PRECISION_HINT']}"
    )
    note = folder / f"int8-{zlib.crc32(machine.encode()):08x}.json"
    with suppress(OSError, ValueError):
        return json.loads(note.read_bytes()) is True
    problem = _problem(core, settings, read, view)
    if problem:
        log.info("not using int8: %s", problem)
    with suppress(OSError):  # A read-only cache only means that it is checked at each start.
        note.write_text(json.dumps(not problem))
    return not problem


def _problem(core: Any, settings: dict[str, Any], read: Callable[[bool], Any], view: View) -> str:
    inputs = [view.pixels[None], np.ones((1, 1, *view.pixels.shape[:2]), np.float32)]

    def request(int8: bool, **changes: str) -> Any:
        return core.compile_model(read(int8), "CPU", settings | changes).create_infer_request()

    def features(ready: Any) -> list[Array]:
        return list(ready.infer(inputs).values())[:-1:2]

    exact = features(request(False, INFERENCE_PRECISION_HINT="f32"))
    requests, best = (request(True), request(False)), [math.inf, math.inf]
    error = np.max(
        [np.linalg.norm(a - b) / np.linalg.norm(b) for a, b in zip(features(requests[0]), exact, strict=True)]
    )
    if not error <= LARGEST_ERROR:
        return f"on this processor its features are {error:.0%} off fp32's"
    for turn in range(2 * TIMED_RUNS):  # In turns, so that both meet the same load.
        start = time.perf_counter()
        requests[turn % 2].infer(inputs, share_outputs=True)
        best[turn % 2] = min(best[turn % 2], time.perf_counter() - start)
    return "" if best[0] < best[1] else "on this processor it is no faster"
