"""Subscribes to TF, with the QoS that tf2_ros uses."""

import importlib.util
from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy

from amsod_ros.config.qos import qos_for
from amsod_ros.inputs.transforms import TOPICS, TransformTree


class TransformListener:
    """`absent` is true where tf2_msgs is not installed, and the tree then stays empty."""

    def __init__(self, node: Node, tree: TransformTree, on_change: Callable[[], None]) -> None:
        self._node, self._tree, self._on_change = node, tree, on_change
        self.absent = importlib.util.find_spec("tf2_msgs") is None
        self._subscriptions = [] if self.absent else [self._subscribe(*topic) for topic in TOPICS.items()]

    def close(self) -> None:
        for subscription in self._subscriptions:
            self._node.destroy_subscription(subscription)

    def _subscribe(self, topic: str, static: bool) -> Any:
        from tf2_msgs.msg import TFMessage

        durability = DurabilityPolicy.TRANSIENT_LOCAL if static else DurabilityPolicy.VOLATILE
        qos = qos_for(self._node, "subscription", topic, depth=100, durability=durability)
        return self._node.create_subscription(TFMessage, topic, partial(self._receive, static), qos)

    def _receive(self, static: bool, message: Any) -> None:
        self._tree.add(message, static)
        self._on_change()
