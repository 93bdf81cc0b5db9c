"""How each camera is doing. The node and `amsod doctor` judge clocks and alignment by the same rules."""

from typing import NamedTuple

from amsod_ros.conditions import Condition, Finding, Level, Report
from amsod_ros.inputs.camera_info import calibrate
from amsod_ros.inputs.health import State, silence_limit
from amsod_ros.inputs.intake import Intake
from msn_core import Placement
from msn_core.modalities import Kind

# Discovery and a driver's first frame take a while; until then, nothing is wrong.
DISCOVERY_SECONDS, FIRST_FRAME_SECONDS = 2.0, 2.5
REMEMBER_ERROR_SECONDS = 2.0
_DOUBTS = {State.FROZEN: Condition.FROZEN, State.NO_DEPTH: Condition.NO_DEPTH}


class Link(NamedTuple):
    """What the ROS graph says of a camera's topic."""

    topic: str
    types: tuple[str, ...]  # Of its publishers; empty if there is none.
    seconds: float  # Since it last gained its first publisher, or lost its last.
    similar: tuple[str, ...] = ()


class Mounting(NamedTuple):
    """What is known of where a camera looks."""

    camera: str
    kind: Kind
    frame_id: str
    placement: Placement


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
    if now - health.error_at < REMEMBER_ERROR_SECONDS:
        return Report(Condition.UNDECODABLE.of(topic=link.topic, cause=health.error), values)
    return Report(_presence(intake, camera, link.topic) if flowing else _absence(intake, camera, link), values)


def judge_clock(camera: str, topic: str, reference: str, offset: float, added: float, *, trusted: bool) -> Finding:
    """For stamps that run `offset` seconds behind the reference's, with a time_offset of `added`."""
    facts = {"seconds": abs(offset), "side": "behind" if offset > 0 else "ahead of", "time_offset": added + offset}
    condition = Condition.LATE if trusted else Condition.WRONG_CLOCK
    return condition.of(camera=camera, topic=topic, reference=reference, **facts)


def judge_alignment(own: Mounting, reference: Mounting) -> Finding | None:
    """None if the two line up, or are registered."""
    placements, frames = (own.placement, reference.placement), {own.frame_id, reference.frame_id}
    if own.camera == reference.camera or any(placement.homography for placement in placements):
        return None
    facts = {"camera": own.camera, "reference": reference.camera}
    apart = len(frames - {""}) == 2
    if all(placement.lens for placement in placements):
        return Condition.NO_POSE.of(**facts) if apart and not own.placement.pose else None
    if own.placement.pose:
        return Condition.POSE_UNUSED.of(**facts)
    condition = Condition.UNALIGNED_DEPTH if own.kind == "depth" else Condition.UNALIGNED
    return condition.of(frame=own.frame_id, reference_frame=reference.frame_id, **facts) if apart else None


def _absence(intake: Intake, camera: str, link: Link) -> Finding:
    heard = intake.matcher.health[camera].heard is not None
    raw = intake.settings.cameras[camera].actual_transport == "raw"
    wanted = "sensor_msgs/msg/Image" if raw else "sensor_msgs/msg/CompressedImage"
    if link.types and wanted not in link.types:
        return Condition.WRONG_TYPE.of(camera=camera, topic=link.topic, found=link.types[0], wanted=wanted)
    if not link.types and (heard or link.seconds > DISCOVERY_SECONDS):
        return Condition.NO_PUBLISHER.of(camera=camera, topic=link.topic, similar=link.similar)
    if heard:
        return Condition.STOPPED.of(topic=link.topic)
    mute = link.types and link.seconds > FIRST_FRAME_SECONDS
    return (Condition.NO_DATA if mute else Condition.WAITING).of(topic=link.topic)


def _presence(intake: Intake, camera: str, topic: str) -> Finding:
    feed, in_use = intake.matcher.feeds[camera], intake.matcher.in_use
    if doubt := _DOUBTS.get(intake.matcher.health[camera].state):
        return doubt.of(topic=topic, use="still used, as no camera is better" if camera in in_use else "left out")
    if feed.unstamped and len(in_use) > 1:
        return Condition.UNSTAMPED.of(topic=topic, offset=feed.offset)
    if in_use and (feed.distrusted or feed.off_clock):
        added = intake.settings.cameras[camera].time_offset
        return judge_clock(camera, topic, in_use[0], feed.offset, added, trusted=not feed.distrusted)
    if camera in intake.lens_errors:
        return Condition.BAD_INFO.of(camera=camera, cause=intake.lens_errors[camera])
    alignment = judge_alignment(_mounting(intake, camera), _mounting(intake, in_use[0])) if in_use else None
    return alignment if alignment and alignment.level > Level.OK else Condition.RECEIVING.of(topic=topic)


def _mounting(intake: Intake, camera: str) -> Mounting:
    last, placement = intake.matcher.feeds[camera].last, calibrate(intake.settings, intake.lenses, camera)
    frame_id = last.header.frame_id if last and last.header else ""
    return Mounting(camera, intake.settings.cameras[camera].kind, frame_id, placement)
