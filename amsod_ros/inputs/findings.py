"""How each camera is doing. The node and `amsod doctor` judge clocks and alignment by the same rules."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from amsod_ros.conditions import Condition, Finding, Level, Report
from amsod_ros.inputs.camera_info import calibrate
from amsod_ros.inputs.frames import Frame
from amsod_ros.inputs.health import State, silence_limit
from amsod_ros.inputs.intake import Intake
from amsod_ros.inputs.job import frame_id, frames_differ
from msn_core import Placement
from msn_core.modalities import Kind
from msn_core.sensors.calibration import lends_lens
from msn_core.sensors.judge import judge_lens, judge_unit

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
    lens_fault: str = ""  # Why its calibration is set aside.
    depth_fault: str = ""  # Why its depth gives no distances.

    @classmethod
    def judged(cls, frame: Frame, kind: Kind, placement: Placement, lens_fault: str = "") -> "Mounting":
        """With what the rig will make of this frame and placement."""
        height, width = frame.picture.shape[:2]
        if placement.lens:
            lens, lens_fault = judge_lens(placement.lens, (width, height))
            placement = replace(placement, lens=lens)
        depth_fault = ""
        if kind == "depth":
            unit = judge_unit(frame.picture, stated=placement.in_metres)
            depth_fault = "it came as a JPEG, which holds no distances" if frame.lossy else unit.cause
        return cls(frame.camera, kind, frame_id(frame), placement, lens_fault, depth_fault)

    @property
    def bad_info(self) -> Finding | None:
        return Condition.BAD_INFO.of(camera=self.camera, cause=self.lens_fault) if self.lens_fault else None


def camera_report(intake: Intake, camera: str, link: Link, now: float) -> Report:
    feed, health = intake.matcher.feeds[camera], intake.matcher.health[camera]
    flowing = feed.last is not None and now - feed.last.arrival < max(1.0, silence_limit(feed.arrival_period))
    values = {
        "topic": link.topic,
        "in_use": str(camera in intake.matcher.fused).lower(),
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
    placements = own.placement, reference.placement
    if own.camera == reference.camera or any(placement.homography for placement in placements):
        return None
    facts = {"camera": own.camera, "reference": reference.camera}
    apart = frames_differ(own.frame_id, reference.frame_id)
    if all(placement.lens for placement in placements):
        return Condition.NO_POSE.of(**facts) if apart and not own.placement.pose else None
    if own.placement.pose:
        return Condition.POSE_UNUSED.of(**facts)
    condition = Condition.UNALIGNED_DEPTH if own.kind == "depth" else Condition.UNALIGNED
    return condition.of(frame=own.frame_id, reference_frame=reference.frame_id, **facts) if apart else None


def judge_positions(cameras: Sequence[Mounting]) -> Finding | None:
    """Why these cameras, the reference first, give objects no positions although one of them is a depth camera."""
    depths = [one for one in cameras if one.kind == "depth"]
    if not depths:
        return None
    if all(one.depth_fault for one in depths):
        return Condition.NOT_METRIC.of(camera=depths[0].camera, cause=depths[0].depth_fault)
    reference = cameras[0]
    if reference.placement.lens or any(lends_lens(one.placement, reference.placement) for one in depths):
        return None
    return Condition.NO_LENS.of(camera=reference.camera)


def judge_geometry(cameras: Sequence[Mounting]) -> list[Finding]:
    """Each calibration that is set aside, and why there are no positions."""
    return list(filter(None, [*(camera.bad_info for camera in cameras), judge_positions(cameras)]))


def geometry_findings(intake: Intake) -> list[Finding]:
    return judge_geometry([_mounting(intake, name) for name in intake.matcher.fused])


def positions_finding(intake: Intake) -> Finding | None:
    """None for the first moments, since a camera_info may be found later than its pictures."""
    matcher = intake.matcher
    if any(
        matcher.health[name].frames * matcher.feeds[name].arrival_period < DISCOVERY_SECONDS for name in matcher.fused
    ):
        return None
    return judge_positions([_mounting(intake, name) for name in matcher.fused])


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
    if camera in in_use and camera not in intake.matcher.fused:
        return Condition.UNMATCHED.of(camera=camera, topic=topic, reference=in_use[0], offset=feed.offset)
    if in_use and (feed.distrusted or feed.off_clock):
        added = intake.settings.cameras[camera].time_offset
        return judge_clock(camera, topic, in_use[0], feed.offset, added, trusted=not feed.distrusted)
    if bad_info := (own := _mounting(intake, camera)).bad_info:
        return bad_info
    alignment = judge_alignment(own, _mounting(intake, in_use[0])) if in_use else None
    return alignment if alignment and alignment.level > Level.OK else Condition.RECEIVING.of(topic=topic)


def _mounting(intake: Intake, camera: str) -> Mounting:
    last, placement = intake.matcher.feeds[camera].last, calibrate(intake.settings, intake.known_lenses, camera)
    assert last
    return Mounting.judged(last, intake.settings.cameras[camera].kind, placement, intake.lens_errors.get(camera, ""))
