"""Times rivals fairly on a machine whose speed drifts."""

import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

TURNS = 5
Row = dict[str, Any]


class Timing(NamedTuple):
    p50: float  # Milliseconds.
    p99: float
    cpu: float  # Milliseconds of all this process's threads, for each call.


def time_in_turns(rivals: Mapping[str, Callable[[], object]], seconds: float) -> dict[str, Timing]:
    """Give each rival `seconds` in all, in short turns. The first call of each turn only warms it up."""
    samples: dict[str, list[float]] = {name: [] for name in rivals}
    cpu = dict.fromkeys(rivals, 0.0)
    for _ in range(TURNS):
        for name, run in rivals.items():
            time.sleep(0.03 if len(rivals) > 1 else 0)  # Until the last rival's threads stop spinning.
            run()
            end, cpu_before, now = time.perf_counter() + seconds / TURNS, time.process_time(), 0.0
            while now < end:
                start = time.perf_counter()
                run()
                now = time.perf_counter()
                samples[name].append((now - start) * 1000)
            cpu[name] += (time.process_time() - cpu_before) * 1000
    return {
        name: Timing(float(np.median(found)), float(np.percentile(found, 99)), cpu[name] / len(found))
        for name, found in samples.items()
    }


def figures(timing: Timing, scenes: int = 1) -> Row:
    """The usual columns, for each of the `scenes` that one call handles."""
    times = zip(("p50 ms", "p99 ms", "CPU ms"), timing, strict=True)
    return {name: round(milliseconds / scenes, 2) for name, milliseconds in times}
