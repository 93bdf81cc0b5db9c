"""Chooses among the topics that were heard, and says what would go wrong."""

from pathlib import Path

from amsod_ros.config.settings import make_settings
from amsod_ros.inputs.feed import WARN_ABOVE_PERIODS, believable_lag
from amsod_ros.inputs.findings import judge_alignment, judge_clock, judge_geometry
from amsod_ros.inputs.guess import guess_topics, role_of
from amsod_tools.checkup.listening import Heard
from msn_core.modalities import COLOUR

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
    return "by camera_info" if found.lens and reference.lens else "unknown"


def problems(heard: list[Heard], chosen: dict[str, Heard]) -> list[str]:
    findings = [one.fault(role_of(one.sighting) or COLOUR) for one in heard]
    cameras, max_lag = list(chosen), make_settings({}).sync.max_lag
    mountings = {camera: one.mounting(camera) for camera, one in chosen.items()}
    findings += judge_geometry(list(mountings.values()))
    for camera in cameras[1:]:
        one, reference = chosen[camera], chosen[cameras[0]]
        offset, limit = one.offset - reference.offset, believable_lag(max_lag, one.offset, reference.offset)
        if abs(offset) > min(limit, WARN_ABOVE_PERIODS / max(one.rate, 1e-3)):
            findings.append(judge_clock(camera, one.topic, cameras[0], offset, 0, trusted=abs(offset) <= limit))
        findings.append(judge_alignment(mountings[camera], mountings[cameras[0]]))
    found = [finding.sentence for finding in findings if finding]
    if RMEM_MAX.exists() and (limit := int(RMEM_MAX.read_text())) < ENOUGH_RMEM:
        found.append(
            f"net.core.rmem_max is {limit}, so large frames arrive late, and best-effort ones not at all; "
            f"run `sudo sysctl -w net.core.rmem_max={ENOUGH_RMEM}`"
        )
    return found
