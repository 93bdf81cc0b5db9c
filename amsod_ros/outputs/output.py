"""What every output shares."""

import array
from dataclasses import dataclass
from typing import Any, ClassVar

from rclpy.node import Node
from sensor_msgs.msg import Image

from amsod_ros.config.qos import qos_for
from amsod_ros.scheduling.pipeline import Result
from msn_core.objects.find import SalientObject
from msn_core.sensors.view import Array

_ENCODINGS = {("uint8", 2): "mono8", ("uint8", 3): "rgb8", ("uint16", 2): "16UC1", ("float32", 2): "32FC1"}


@dataclass(frozen=True)
class Delivery:
    result: Result
    header: Any  # The reference frame's.
    arrival: float  # Of the reference frame, on the steady clock.
    masks_per_second: float

    @property
    def objects(self) -> list[SalientObject]:
        """Along the axes of the header's frame. REP 103 has `optical` in the names of optical frames."""
        x_forward = self.result.settings.frame_axes == "x_forward" and "optical" not in self.header.frame_id.lower()
        return [found.x_forward() if x_forward else found for found in self.result.objects]


class Output:
    topic: ClassVar[str]
    depth: ClassVar[int] = 5

    def __init__(self, node: Node, message_type: Any) -> None:
        qos = qos_for(node, "publisher", self.topic, depth=self.depth)
        self.publisher = node.create_publisher(message_type, self.topic, qos)

    def offer(self, delivery: Delivery) -> None:
        if self.publisher.get_subscription_count() and (message := self.message(delivery)) is not None:
            self.publisher.publish(message)

    def message(self, delivery: Delivery) -> Any:
        """The message for this mask, or None for none."""
        raise NotImplementedError


def as_bytes(data: Array) -> "array.array[int]":
    """rclpy checks any other sequence one element at a time."""
    packed = array.array("B")
    packed.frombytes(data.ravel().view("u1").data)
    return packed


def image_message(picture: Array, header: Any) -> Image:
    height, width = picture.shape[:2]
    encoding = _ENCODINGS[picture.dtype.name, picture.ndim]
    message = Image(header=header, height=height, width=width, encoding=encoding, step=picture.nbytes // height)
    message.data = as_bytes(picture)
    return message
