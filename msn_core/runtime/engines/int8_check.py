"""Whether, and in which form, this processor runs a graph rightly and faster in int8.

Some saturate, and some gain nothing.
"""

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

from msn_core.runtime.graphs.cache import INT8_FORMS
from msn_core.runtime.quiet_openvino import ov
from msn_core.sensors.view import Array, View

log = logging.getLogger(__name__)

# Of the features' size. Rounding alone comes to under half of this, and saturated sums to far more.
LARGEST_ERROR = 0.2
TIMED_RUNS = 5


def best_int8_form(core: Any, settings: dict[str, Any], read: Callable[[str], Any], view: View, folder: Path) -> str:
    """One of INT8_FORMS, or "" for none. `read` gives an encoder's graph in a form. `folder` keeps the answer."""
    machine = (
        f"{core.get_property('CPU', 'FULL_DEVICE_NAME')} {ov.get_version()} {settings['INFERENCE_PRECISION_HINT']}"
    )
    note = folder / f"int8-{zlib.crc32(machine.encode()):08x}.json"
    with suppress(OSError, ValueError):
        if (form := json.loads(note.read_bytes())) in ("", *INT8_FORMS):
            return form
    form = _try_forms(core, settings, read, view)
    with suppress(OSError):  # A read-only cache only means that it is checked at each start.
        note.write_text(json.dumps(form))
    return form


def _try_forms(core: Any, settings: dict[str, Any], read: Callable[[str], Any], view: View) -> str:
    inputs = [view.pixels[None], np.ones((1, 1, *view.pixels.shape[:2]), np.float32)]

    def request(form: str, **changes: str) -> Any:
        return core.compile_model(read(form), "CPU", settings | changes).create_infer_request()

    def features(ready: Any) -> list[Array]:
        return list(ready.infer(inputs).values())[:-1:2]

    exact, requests = features(request("", INFERENCE_PRECISION_HINT="f32")), {"": request("")}
    for form in INT8_FORMS:
        ready = request(form)
        error = np.max([np.linalg.norm(a - b) / np.linalg.norm(b) for a, b in zip(features(ready), exact, strict=True)])
        if error <= LARGEST_ERROR:
            requests[form] = ready
    if len(requests) == 1:
        log.info("not using int8: on this processor its features are %.0f%% off fp32's", 100 * error)
        return ""
    seconds = dict.fromkeys(requests, math.inf)
    for form in [*requests] * TIMED_RUNS:  # In turns, so that all meet the same load.
        start = time.perf_counter()
        requests[form].infer(inputs, share_outputs=True)
        seconds[form] = min(seconds[form], time.perf_counter() - start)
    if not (fastest := min(seconds, key=seconds.__getitem__)):
        log.info("not using int8: on this processor it is no faster")
    return fastest
