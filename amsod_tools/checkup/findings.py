"""Chooses among the topics that were heard, and says what would go wrong."""

from pathlib import Path

from amsod_ros.config.settings import make_settings
from amsod_ros.inputs.guess import guess_topics, role_of
from amsod_ros.inputs.report import ALIGNMENT_ADVICE
from amsod_tools.checkup.listening import Heard

RMEM_MAX = Path("/proc/sys/net/core/rmem_max")
ENOUGH_RMEM = 4 << 20


def choose(heard: list[Heard]) -> dict[str, Heard]:
    """The topic for each camera, among those whose frames can be read in that role."""
    by_topic = {found.topic: found for found in heard if found.last is not None}
    while True:
        chosen = {
            camera: by_topic[topic] for camera, topic in guess_topics(f.sighting for f in by_topic.values()).items()
        }
        if not (faulty := [found.topic for camera, found in chosen.items() if found.fault(camera)]):
            return chosen
        del by_topic[faulty[0]]


def alignment(found: Heard, reference: Heard) -> str:
    if found is reference:
        return "reference"
    if found.frame_id == reference.frame_id:
        return "same frame"
    return "by camera_info" if found.calibrated and reference.calibrated else "unknown"


def problems(heard: list[Heard], chosen: dict[str, Heard]) -> list[str]:
    found = [f"{one.topic}: {fault}" for one in heard if (fault := one.fault(role_of(one.sighting) or "rgb"))]
    reference, max_lag = next(iter(chosen.values()), None), make_settings({}).sync.max_lag
    for camera, one in list(chosen.items())[1:]:
        assert reference
        offset = one.offset - reference.offset
        if abs(offset) > min(max_lag, 2 / max(one.rate, 1e-3)):
            fate = "paired by arrival time" if abs(offset) > max_lag else "taken as late"
            found.append(
                f"{one.topic} is stamped {offset:+.2f} s behind {reference.topic} and will be {fate}; "
                f"if its clock is off by a fixed amount, set {camera}.time_offset to {offset:.2f}"
            )
        if alignment(one, reference) == "unknown":
            found.append(f"{one.topic} may not line up with {reference.topic}; {ALIGNMENT_ADVICE[camera]}")
        elif alignment(one, reference) == "by camera_info":
            found.append(
                f"{one.topic} is taken to sit where {reference.topic} does; set {camera}.pose for an exact fit"
            )
    if RMEM_MAX.exists() and (limit := int(RMEM_MAX.read_text())) < ENOUGH_RMEM:
        found.append(
            f"net.core.rmem_max is {limit}, so large frames arrive late, and best-effort ones not at all; "
            f"run `sudo sysctl -w net.core.rmem_max={ENOUGH_RMEM}`"
        )
    return found
