"""Objects, as poses, markers, points and detections."""

import importlib
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point, Pose, PoseArray, Quaternion, Vector3
from rclpy.node import Node
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from amsod_ros.outputs.output import Needs, Output
from amsod_ros.scheduling.pipeline import Delivery
from msn_core.objects.overlay import colour_of
from msn_core.objects.salient import SalientObject
from msn_core.objects.solid import Cuboid

# RViz and MoveIt warn of a box with no thickness, as a flat face has.
THINNEST_BOX = 0.005


def _header(delivery: Delivery) -> Header:
    return Header(stamp=delivery.header.stamp, frame_id=delivery.frame_id)


def _pose(position: Sequence[float] | None, orientation: Sequence[float] = (0.0, 0.0, 0.0, 1.0)) -> Pose:
    x, y, z = position or (math.nan,) * 3
    return Pose(position=Point(x=x, y=y, z=z), orientation=Quaternion(**dict(zip("xyzw", orientation, strict=True))))


def _box(cuboid: Cuboid) -> tuple[Pose, Vector3]:
    x, y, z = (max(side, THINNEST_BOX) for side in cuboid.size)
    return _pose(cuboid.centre, cuboid.orientation), Vector3(x=x, y=y, z=z)


class PosesOutput(Output):
    topic, kind, needs = "saliency/poses", PoseArray, Needs.PLACES

    def message(self, delivery: Delivery) -> PoseArray:
        poses = [_pose(found.position) for found in delivery.placed if found.position]
        return PoseArray(header=_header(delivery), poses=poses)


class MarkersOutput(Output):
    topic, kind, needs = "saliency/markers", MarkerArray, Needs.PLACES

    def message(self, delivery: Delivery) -> MarkerArray:
        """Each message clears the last, and the lifetime clears the final one. A trigger's stay until the next."""
        header, rate = _header(delivery), delivery.masks_per_second
        markers = [Marker(header=header, action=Marker.DELETEALL)]
        seconds = (math.ceil(2 / rate) if rate else 2) if delivery.job.settings.continuous else 0
        for found in delivery.placed:
            if found.cuboid:
                marker = Marker(header=header, ns="saliency", id=found.id, type=Marker.CUBE)
                red, green, blue = (value / 255 for value in colour_of(found.id))
                marker.pose, marker.scale = _box(found.cuboid)
                marker.color, marker.lifetime = ColorRGBA(r=red, g=green, b=blue, a=0.5), Duration(sec=seconds)
                markers.append(marker)
        return MarkerArray(markers=markers)


class PointsOutput(Output):
    topic, kind, needs = "saliency/points", PointCloud2, Needs.PLACES

    def __init__(self, node: Node) -> None:
        self._clouds = importlib.import_module("sensor_msgs_py.point_cloud2")
        super().__init__(node)

    def message(self, delivery: Delivery) -> Any:
        points = [np.empty((0, 3), np.float32), *(found.points for found in delivery.placed)]
        return self._clouds.create_cloud_xyz32(_header(delivery), np.concatenate(points))


class _VisionOutput(Output):
    array: str  # The name of its message type.

    def __init__(self, node: Node) -> None:
        self._messages = importlib.import_module("vision_msgs.msg")
        self.kind = getattr(self._messages, self.array)
        super().__init__(node)

    def _fields(self, found: SalientObject, header: Header) -> dict[str, Any]:
        guess = self._messages.ObjectHypothesisWithPose()
        guess.hypothesis.class_id, guess.hypothesis.score = "salient", found.score
        guess.pose.pose = _pose(found.position)
        return {"header": header, "results": [guess], "id": str(found.id)}


class DetectionsOutput(_VisionOutput):
    """Its boxes are in the picture, so it stays in the camera's frame."""

    topic, array, needs = "saliency/detections", "Detection2DArray", Needs.OBJECTS

    def message(self, delivery: Delivery) -> Any:
        detections = []
        for found in delivery.objects:
            detection = self._messages.Detection2D(**self._fields(found, delivery.header))
            left, top, width, height = found.box
            detection.bbox.center.position.x, detection.bbox.center.position.y = left + width / 2, top + height / 2
            detection.bbox.size_x, detection.bbox.size_y = width, height
            detections.append(detection)
        return self._messages.Detection2DArray(header=delivery.header, detections=detections)


class Detections3dOutput(_VisionOutput):
    topic, array, needs = "saliency/detections_3d", "Detection3DArray", Needs.PLACES

    def message(self, delivery: Delivery) -> Any:
        header, detections = _header(delivery), []
        for found in delivery.placed:
            if found.cuboid:
                detection = self._messages.Detection3D(**self._fields(found, header))
                detection.bbox.center, detection.bbox.size = _box(found.cuboid)
                detections.append(detection)
        return self._messages.Detection3DArray(header=header, detections=detections)
