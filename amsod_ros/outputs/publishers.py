"""All the outputs of a mask."""

from rclpy.node import Node

from amsod_ros.outputs.objects import Detections3dOutput, DetectionsOutput, MarkersOutput, PointsOutput, PosesOutput
from amsod_ros.outputs.output import Needs, Output
from amsod_ros.outputs.pictures import (
    CameraInfoOutput,
    CompressedOverlayOutput,
    InstancesOutput,
    MaskOutput,
    OverlayOutput,
)
from amsod_ros.outputs.status import StatusOutput
from amsod_ros.scheduling.pipeline import Delivery

# In the order of sending: the mask never waits for the rest.
_KINDS = (
    MaskOutput,
    StatusOutput,
    CameraInfoOutput,
    PosesOutput,
    MarkersOutput,
    Detections3dOutput,
    PointsOutput,
    InstancesOutput,
    DetectionsOutput,
    OverlayOutput,
    CompressedOverlayOutput,
)


class Publishers:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._outputs: list[Output] = []
        self._missing: dict[str, str] = {}
        for kind in _KINDS:
            try:
                self._outputs.append(kind(node))
            except ModuleNotFoundError as error:
                self._missing[node.resolve_topic_name(kind.topic)] = (error.name or "").partition(".")[0]

    def wanted(self, least: Needs = Needs.MASK) -> bool:
        """Whether anyone subscribes to an output that needs at least this much."""
        return any(output.wanted for output in self._outputs if output.needs >= least)

    def publish(self, delivery: Delivery, *needs: Needs) -> None:
        for output in self._outputs:
            if output.needs in needs:
                output.offer(delivery)

    def explain_missing(self) -> None:
        """Once someone subscribes to an output whose package is absent, say so."""
        for topic in [topic for topic in self._missing if self._node.count_subscribers(topic)]:
            package = self._missing.pop(topic)
            self._node.get_logger().warning(
                f"{topic} needs {package}: apt install ros-$ROS_DISTRO-{package.replace('_', '-')}"
            )

    def close(self) -> None:
        for output in self._outputs:
            self._node.destroy_publisher(output.publisher)
