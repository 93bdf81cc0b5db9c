"""What every output shares."""

import array
from enum import IntEnum
from typing import Any, ClassVar

from rclpy.node import Node
from sensor_msgs.msg import Image

from amsod_ros.config.qos import qos_for
from amsod_ros.scheduling.pipeline import Delivery
from msn_core.sensors.view import Array

_ENCODINGS = {("uint8", 2): "mono8", ("uint8", 3): "rgb8", ("uint16", 2): "16UC1", ("float32", 2): "32FC1"}


class Needs(IntEnum):
    MASK = 0
    OBJECTS = 1
    PLACES = 2  # The objects in `target_frame`.


class Output:
    topic: ClassVar[str]
    kind: Any  # Its message type.
    needs: ClassVar[Needs] = Needs.MASK
    depth: ClassVar[int] = 5

    def __init__(self, node: Node) -> None:
        qos = qos_for(node, "publisher", self.topic, depth=self.depth)
        self.publisher = node.create_publisher(self.kind, self.topic, qos)

    @property
    def wanted(self) -> bool:
        return self.publisher.get_subscription_count() > 0

    def offer(self, delivery: Delivery) -> None:
        if self.wanted and (message := self.message(delivery)) is not None:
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
