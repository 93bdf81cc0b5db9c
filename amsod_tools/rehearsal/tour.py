"""Switches a running node through the subsets of its cameras, and measures each."""

import time
from typing import NamedTuple

import numpy as np

from amsod_tools.rehearsal.probe import Probe, Status
from msn_core import AmsodError
from msn_core.modalities import Subset

# Neighbours share a camera, so that masks never pause.
ROUTE = ("rgb", "rgb,depth", "depth", "depth,thermal", "thermal", "rgb,thermal", "rgb,depth,thermal")


class Stop(NamedTuple):
    cameras: str
    masks_per_second: float
    inference_ms: float
    latency_ms: float  # The median, from a camera's stamp to the status arriving here.
    switch_ms: float  # From asking to the first mask from the new cameras.
    longest_pause_ms: float  # Between two masks, the switch included.


def switch(probe: Probe, subset: Subset) -> float:
    """Returns the seconds that it took."""
    asked = time.time()
    result = probe.set({"active_modalities": list(subset)})
    if not result.successful:
        raise AmsodError(result.reason)
    return probe.next_status(",".join(subset)).received - asked


def visit(probe: Probe, subset: Subset, seconds: float) -> Stop:
    before = max(0, len(probe.statuses) - 1)
    switch_seconds = switch(probe, subset)
    statuses = probe.collect(seconds)
    return Stop(
        ",".join(subset),
        rate_of(statuses),
        float(np.median([status.inference_ms for status in statuses])),
        float(np.median([status.received - status.stamp for status in statuses])) * 1000,
        switch_seconds * 1000,
        longest_pause(probe.statuses[before:]) * 1000,
    )


def rate_of(statuses: list[Status]) -> float:
    """By the frames' stamps. By arrival, a listener that catches up would count more masks than there are frames."""
    seconds = statuses[-1].stamp - statuses[0].stamp if statuses else 0.0
    return (len(statuses) - 1) / seconds if seconds else 0.0


def longest_pause(statuses: list[Status]) -> float:
    return float(np.diff([status.received for status in statuses]).max(initial=0))
