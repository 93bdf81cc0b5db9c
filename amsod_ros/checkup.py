"""Listens to every image topic for `amsod doctor`, and says what would go wrong."""

import math
import time
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import rclpy
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo

from amsod_ros.inputs.decode import decode_lens, decode_message, stamp_seconds
from amsod_ros.inputs.guess import Sighting, guess_topics, role_of
from amsod_ros.inputs.intake import info_topic
from amsod_ros.inputs.report import ALIGNMENT_ADVICE
from amsod_ros.inputs.subscriptions import MatchedSubscription, image_topics
from amsod_ros.settings import base_topic, make_settings
from msn_core import InputError

RMEM_MAX = Path("/proc/sys/net/core/rmem_max")
ENOUGH_RMEM = 4 << 20
# DDS announces itself every 3 s, so a missed announcement hides a camera for that long.
DISCOVERY_SECONDS = 8.0


@dataclass
class Heard:
    """What came on one topic."""

    topic: str
    qos: str = ""
    last: Any = None
    info: Any = None
    times: list[tuple[float, float]] = field(default_factory=list)  # Arrival and stamp.

    @property
    def rate(self) -> float:
        return (len(self.times) - 1) / (self.times[-1][0] - self.times[0][0]) if len(self.times) > 1 else 0.0

    @property
    def offset(self) -> float:
        """How far its stamps are behind this machine's clock."""
        return median(arrival - stamp for arrival, stamp in self.times) if self.times else math.nan

    @property
    def frame_id(self) -> str:
        return self.last.header.frame_id if self.last else ""

    @property
    def calibrated(self) -> bool:
        try:
            return bool(self.info and decode_lens(self.info, self.topic))
        except InputError:
            return False

    @property
    def sighting(self) -> Sighting:
        if self.last is None:
            return Sighting(self.topic)
        if hasattr(self.last, "encoding"):
            return Sighting(self.topic, self.last.encoding, (self.last.width, self.last.height))
        return Sighting(self.topic, self.last.format)

    def add(self, message: Any) -> None:
        self.last = message
        self.times.append((time.time(), stamp_seconds(message.header)))

    def fault(self, camera: str) -> str:
        if self.last is None:
            return "no data came; if the driver runs in another container or as another user, share /dev/shm"
        try:
            decode_message(camera, self.last)
        except InputError as error:
            return str(error)
        return ""


def listen(node: Node, seconds: float) -> list[Heard]:
    """Listen for `seconds` after the last topic was discovered."""
    heard: dict[str, Heard] = {}
    subscriptions: list[MatchedSubscription] = []
    found_by = end = time.monotonic() + DISCOVERY_SECONDS
    looked_at = -math.inf
    while (now := time.monotonic()) < end:
        if now - looked_at > 0.2:
            looked_at, topics = now, image_topics(node)
            for topic, kind in topics.items():
                # Subscribing to a compressed twin would only make the driver do the compressing.
                if topic not in heard and (base_topic(topic) == topic or base_topic(topic) not in topics):
                    found = heard[topic] = Heard(topic)
                    end = min(now, found_by) + seconds
                    keep_info = partial(setattr, found, "info")
                    subscriptions.append(MatchedSubscription(node, kind, topic, found.add))
                    subscriptions.append(
                        MatchedSubscription(node, CameraInfo, info_topic(base_topic(topic)), keep_info, latched=True)
                    )
            for subscription in subscriptions:
                subscription.refresh()
                if subscription.topic in heard:
                    heard[subscription.topic].qos = "reliable" if subscription.reliable else "best effort"
        rclpy.spin_once(node, timeout_sec=0.05)
    return sorted(heard.values(), key=lambda found: found.topic)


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
