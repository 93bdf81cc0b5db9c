"""How each mask was made."""

import time

from diagnostic_msgs import msg

from amsod_ros.outputs.output import Output
from amsod_ros.outputs.status_message import mask_status
from amsod_ros.scheduling.pipeline import Delivery


class StatusOutput(Output):
    topic, kind = "saliency/status", msg.DiagnosticArray
    depth = 10

    def message(self, delivery: Delivery) -> msg.DiagnosticArray:
        latency = time.monotonic() - delivery.job.reference.arrival
        return mask_status(msg, delivery.result, delivery.header, latency_ms=latency * 1000)
