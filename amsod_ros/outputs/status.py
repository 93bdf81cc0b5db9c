"""How each mask was made."""

import time
from collections.abc import Mapping

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from amsod_ros.outputs.output import Delivery, Output


def status_message(
    name: str, level: int, message: str, values: Mapping[str, str], hardware: str = ""
) -> DiagnosticStatus:
    pairs = [KeyValue(key=key, value=value) for key, value in values.items()]
    return DiagnosticStatus(level=bytes([level]), name=name, message=message, hardware_id=hardware, values=pairs)


class StatusOutput(Output):
    topic = "saliency/status"
    depth = 10

    def __init__(self, node: Node) -> None:
        super().__init__(node, DiagnosticArray)

    def message(self, delivery: Delivery) -> DiagnosticArray:
        values = {
            "modalities": delivery.result.modalities,
            "inference_ms": f"{delivery.result.inference_ms:.2f}",
            "latency_ms": f"{(time.monotonic() - delivery.arrival) * 1000:.2f}",
        }
        return DiagnosticArray(
            header=delivery.header, status=[status_message("saliency", 0, values["modalities"], values)]
        )
