"""Status messages, for the node and for bags.

`types` holds the classes of `diagnostic_msgs.msg`: rclpy's, or those of rosbags, which needs no ROS.
"""

from collections.abc import Mapping
from typing import Any

from amsod_ros.conditions import Level
from msn_core.objects.result import Result


def status_message(types: Any, name: str, level: Level, message: str, values: Mapping[str, str], hardware: str) -> Any:
    pairs = [types.KeyValue(key=key, value=value) for key, value in values.items()]
    code = getattr(types.DiagnosticStatus, level.name)
    return types.DiagnosticStatus(level=code, name=name, message=message, hardware_id=hardware, values=pairs)


def mask_status(types: Any, result: Result, header: Any, **milliseconds: float) -> Any:
    """The `saliency/status` of one mask."""
    cameras, times = ",".join(result.cameras), {"inference_ms": result.inference_ms} | milliseconds
    values = {"modalities": cameras} | {name: f"{time:.2f}" for name, time in times.items()}
    return types.DiagnosticArray(
        header=header, status=[status_message(types, "saliency", Level.OK, cameras, values, "")]
    )
