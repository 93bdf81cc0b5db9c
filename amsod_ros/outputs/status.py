"""How each mask was made."""

import time

from diagnostic_msgs import msg
from rclpy.node import Node

from amsod_ros.outputs.output import Output
from amsod_ros.outputs.status_message import mask_status
from amsod_ros.scheduling.pipeline import Delivery


class StatusOutput(Output):
    topic = "saliency/status"
    depth = 10

    def __init__(self, node: Node) -> None:
        super().__init__(node, msg.DiagnosticArray)

    def message(self, delivery: Delivery) -> msg.DiagnosticArray:
        latency = time.monotonic() - delivery.job.reference.arrival
        return mask_status(msg, delivery.result, delivery.header, latency_ms=latency * 1000)
