"""Says in plain words how each camera is doing. docs/troubleshooting.md lists every message."""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from amsod_ros.inputs.camera_info import calibrate
from amsod_ros.inputs.health import State, silence_limit
from amsod_ros.inputs.intake import Intake

# Discovery and a driver's first frame take a while; until then, nothing is wrong.
DISCOVERY_SECONDS, FIRST_FRAME_SECONDS = 2.0, 2.5
REMEMBER_ERROR_SECONDS = 2.0

ALIGNMENT_ADVICE = {
    "depth": "turn on the driver's alignment (RealSense: align_depth.enable, Orbbec: depth_registration), "
    "or publish camera_info for both",
    "thermal": "use the driver's alignment if it has one, set thermal.homography, "
    "or give both a camera_info and set thermal.pose",
}


class Level(IntEnum):
    OK = 0
    WARN = 1
    ERROR = 2


@dataclass(frozen=True)
class Report:
    """`kind` names the condition. It stays the same while the numbers in `message` drift."""

    level: Level
    kind: str
    message: str
    values: dict[str, str] = field(default_factory=dict)


class Link(NamedTuple):
    """What the ROS graph says of a camera's topic."""

    topic: str
    types: tuple[str, ...]  # Of its publishers; empty if there is none.
    seconds: float  # Since it last gained its first publisher, or lost its last.
    similar: tuple[str, ...] = ()


def camera_report(intake: Intake, camera: str, link: Link, now: float) -> Report:
    feed, health = intake.matcher.feeds[camera], intake.matcher.health[camera]
    flowing = feed.last is not None and now - feed.last.arrival < max(1.0, silence_limit(feed.arrival_period))
    values = {
        "topic": link.topic,
        "in_use": str(camera in intake.matcher.in_use).lower(),
        "rate_hz": f"{1 / feed.arrival_period if flowing and feed.measured else 0:.1f}",
        "clock_offset_s": f"{feed.offset:.3f}",
        "frames": str(health.frames),
        "bad_frames": str(health.bad_frames),
    }
    problem: tuple[str, str] | None
    if now - health.error_at < REMEMBER_ERROR_SECONDS:
        problem = "undecodable", f"skipping undecodable frames on {link.topic}: {health.error}"
    elif not flowing:
        problem = _absence(intake, camera, link)
    else:
        problem = (
            _doubt(intake, camera, link.topic) or _timing(intake, camera, link.topic) or _alignment(intake, camera)
        )
    if problem and problem[0] != "waiting":
        return Report(Level.WARN, *problem, values)
    return Report(Level.OK, *(problem or ("ok", f"receiving {link.topic}")), values)


def _absence(intake: Intake, camera: str, link: Link) -> tuple[str, str]:
    heard = intake.matcher.health[camera].heard is not None
    raw = intake.settings.cameras[camera].actual_transport == "raw"
    wanted = "sensor_msgs/msg/Image" if raw else "sensor_msgs/msg/CompressedImage"
    if link.types and wanted not in link.types:
        return (
            "wrong type",
            f"{link.topic} carries {link.types[0]}, not {wanted}; check {camera}.topic and {camera}.transport",
        )
    if not link.types and (heard or link.seconds > DISCOVERY_SECONDS):
        hint = f"similar topics: {', '.join(link.similar)}" if link.similar else "no similar topics"
        return "no publisher", f"no publisher on {link.topic} ({hint}); start the camera or set {camera}.topic"
    if heard:
        fate = ", and is left out until it is back" if intake.matcher.health[camera].silent else ""
        return "stopped", f"no data on {link.topic}: the camera has stopped{fate}"
    if link.types and link.seconds > FIRST_FRAME_SECONDS:
        return "no data", (
            f"no data on {link.topic}, though it has a publisher; if that is in another container or another user's, "
            "shared memory is not getting through: share /dev/shm (--ipc=host) or set FASTDDS_BUILTIN_TRANSPORTS=UDPv4"
        )
    return "waiting", f"waiting for {link.topic}"


def _doubt(intake: Intake, camera: str, topic: str) -> tuple[str, str] | None:
    state = intake.matcher.health[camera].state
    fate = "it is still used, as no camera is better" if camera in intake.matcher.in_use else "it is left out meanwhile"
    if state is State.FROZEN:
        return "frozen", f"{topic} is frozen: it repeats one picture while another camera's scene moves; {fate}"
    if state is State.NO_DEPTH:
        return "no valid depth", f"no valid depth on {topic}: it is covered, or all is too near or too far; {fate}"
    return None


def _timing(intake: Intake, camera: str, topic: str) -> tuple[str, str] | None:
    feed, in_use = intake.matcher.feeds[camera], intake.matcher.in_use
    if feed.unstamped and len(in_use) > 1:
        return (
            "unstamped",
            f"the stamps on {topic} stand still (clock offset {feed.offset:.2f} s); pairing by arrival time",
        )
    if not (feed.distrusted or feed.off_clock) or not in_use:
        return None
    side = "behind" if feed.offset > 0 else "ahead of"
    offset = f"clock offset: {topic} is stamped {abs(feed.offset):.2f} s {side} {in_use[0]}"
    if feed.distrusted:
        return "by arrival", f"{offset}; pairing by arrival time"
    return "offset", f"{offset}; trusting its stamps, so if its clock is wrong, set {camera}.time_offset"


def _alignment(intake: Intake, camera: str) -> tuple[str, str] | None:
    if camera in intake.lens_errors:
        return "bad camera_info", f"ignoring the camera_info of {camera}: {intake.lens_errors[camera]}"
    reference = next(iter(intake.matcher.in_use), camera)
    frames = [intake.matcher.feeds[name].last for name in (camera, reference)]
    own_id, other_id = (frame.header.frame_id if frame and frame.header else "" for frame in frames)
    calibration = calibrate(intake.settings, intake.lenses)
    own, other = calibration[camera], calibration[reference]
    if own.homography or other.homography or (own.lens and other.lens) or camera == reference:
        return None
    if own.pose:
        return "pose unused", f"{camera}.pose has no effect until both {camera} and {reference} have a camera_info"
    if own_id and other_id and own_id != other_id and camera in ALIGNMENT_ADVICE:
        return (
            "unaligned",
            f"{camera} ({own_id}) may not line up with {reference} ({other_id}); {ALIGNMENT_ADVICE[camera]}",
        )
    return None
