"""Subscribes to the active cameras only, each with its publisher's QoS. Use it on the executor's thread."""

import difflib
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy

# Its own module moved between distros; this one imports it in all of them.
from rclpy.subscription import SubscriptionEventCallbacks
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from amsod_ros.config.qos import qos_for
from amsod_ros.config.settings import Settings
from amsod_ros.inputs.camera_info import info_topic
from amsod_ros.inputs.findings import Link

IMAGE_TYPES = {"sensor_msgs/msg/Image": Image, "sensor_msgs/msg/CompressedImage": CompressedImage}
LOOK_AROUND_EVERY = 1.0
# Only the newest set runs after a stall, and DDS never hands back the memory of a queue that has once been full.
QUEUED = 2


class MatchedSubscription:
    """Reliable unless a publisher is best effort, since best effort loses large frames. `refresh` follows changes."""

    def __init__(
        self, node: Node, kind: Any, topic: str, callback: Callable[[Any], None], *, latched: bool = False
    ) -> None:
        self._node, self._kind, self._callback, self._latched = node, kind, callback, latched
        self._asked_for = topic
        self.topic = node.resolve_topic_name(topic)
        self.publishers: list[Any] = []
        self.other_types: set[str] = set()  # What keeps it from subscribing, if anything.
        self.since = time.monotonic()  # When it last gained its first publisher, or lost its last.
        self._qos = (ReliabilityPolicy.RELIABLE, DurabilityPolicy.VOLATILE)
        self._subscription: Any = None
        self.refresh()

    @property
    def reliable(self) -> bool:
        return self._qos[0] == ReliabilityPolicy.RELIABLE

    def refresh(self) -> None:
        publishers = self._node.get_publishers_info_by_topic(self.topic)
        if bool(publishers) != bool(self.publishers):
            self.since = time.monotonic()
        self.publishers, self.other_types = publishers, self._other_types(publishers)
        qos = self._qos
        if offered := [publisher.qos_profile for publisher in publishers]:
            reliable = all(offer.reliability == ReliabilityPolicy.RELIABLE for offer in offered)
            latched = self._latched and all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offered)
            qos = (
                ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
                DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
            )
        if self.other_types:
            self.close()
        elif self._subscription is None or qos != self._qos:
            self.close()
            self._qos = qos
            policies = {"depth": 1 if self._latched else QUEUED, "reliability": qos[0], "durability": qos[1]}
            self._subscription = self._node.create_subscription(
                self._kind,
                self._asked_for,
                self._callback,
                qos_for(self._node, "subscription", self._asked_for, **policies),
                # The default warns that nothing will be received, which the next refresh makes untrue.
                event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
            )

    def close(self) -> None:
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
            self._subscription = None

    def _other_types(self, publishers: list[Any]) -> set[str]:
        """DDS gives a topic one type in each process, so a second would fail, now or when the topic is next used."""
        own = {_type_name(self._kind)}
        offered = {publisher.topic_type for publisher in publishers}
        used = {_type_name(other.msg_type) for other in self._node.subscriptions if other.topic_name == self.topic}
        return (used - own) | (set() if offered & own else offered)


def _type_name(kind: Any) -> str:
    return f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}"


class Subscriptions:
    def __init__(self, node: Node, on_image: Callable[[str, Any], None], on_info: Callable[[str, Any], None]) -> None:
        self._node, self._on_image, self._on_info = node, on_image, on_info
        self._open: dict[str, tuple[str, MatchedSubscription, MatchedSubscription]] = {}
        self._image_topics: tuple[float, list[str]] = (0.0, [])

    def configure(self, settings: Settings) -> None:
        wanted = {name: settings.cameras[name] for name in settings.active_modalities}
        for name, (topic, *_) in list(self._open.items()):
            if name not in wanted or wanted[name].image_topic != topic:
                self._close(name)
        for name, camera in wanted.items():
            if name not in self._open:
                kind = Image if camera.actual_transport == "raw" else CompressedImage
                # Resolved first, so that a remapped image topic takes its transport and camera_info with it.
                base = self._node.resolve_topic_name(camera.base_topic)
                topic = camera.image_topic if kind is Image else f"{base}/{camera.actual_transport}"
                image = MatchedSubscription(self._node, kind, topic, partial(self._on_image, name))
                info = MatchedSubscription(
                    self._node, CameraInfo, info_topic(base), partial(self._on_info, name), latched=True
                )
                self._open[name] = camera.image_topic, image, info

    def refresh(self) -> None:
        for _, image, info in self._open.values():
            image.refresh()
            info.refresh()

    def link(self, camera: str, now: float) -> Link:
        image = self._open[camera][1]
        types = {publisher.topic_type for publisher in image.publishers} | image.other_types
        similar = () if types else tuple(self._similar(image.topic, now))
        return Link(image.topic, tuple(sorted(types)), now - image.since, similar)

    def close(self) -> None:
        for name in list(self._open):
            self._close(name)

    def _close(self, camera: str) -> None:
        _, image, info = self._open.pop(camera)
        image.close()
        info.close()

    def _similar(self, topic: str, now: float) -> list[str]:
        if now - self._image_topics[0] > LOOK_AROUND_EVERY:
            self._image_topics = now, list(image_topics(self._node))
        ours = {image.topic for _, image, _ in self._open.values()}
        return difflib.get_close_matches(topic, [name for name in self._image_topics[1] if name not in ours], 3, 0.3)


def image_topics(node: Node) -> dict[str, Any]:
    """The message type of each image topic that has a publisher, leaving out amsod's own outputs."""
    return {
        name: IMAGE_TYPES[types[0]]
        for name, types in node.get_topic_names_and_types()
        if types[0] in IMAGE_TYPES and "/saliency/" not in name and node.count_publishers(name)
    }
