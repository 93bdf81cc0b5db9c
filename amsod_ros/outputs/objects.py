"""Objects, as poses, markers, points and detections."""

import importlib
import math
from typing import Any

import numpy as np
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point, Pose, PoseArray, Quaternion, Vector3
from rclpy.node import Node
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from amsod_ros.outputs.output import Output
from amsod_ros.scheduling.pipeline import Delivery
from msn_core.objects.find import SalientObject

# RViz warns of a marker with no thickness, as a flat face has.
THINNEST_MARKER = 0.005


def _pose(found: SalientObject) -> Pose:
    x, y, z = found.position or (math.nan,) * 3
    return Pose(position=Point(x=x, y=y, z=z), orientation=Quaternion(w=1.0))


class PosesOutput(Output):
    topic = "saliency/poses"

    def __init__(self, node: Node) -> None:
        super().__init__(node, PoseArray)

    def message(self, delivery: Delivery) -> PoseArray:
        return PoseArray(header=delivery.header, poses=[_pose(found) for found in delivery.objects if found.position])


class MarkersOutput(Output):
    topic = "saliency/markers"

    def __init__(self, node: Node) -> None:
        super().__init__(node, MarkerArray)

    def message(self, delivery: Delivery) -> MarkerArray:
        """Each message clears the last, and the lifetime clears the final one."""
        markers = [Marker(header=delivery.header, action=Marker.DELETEALL)]
        lifetime = Duration(sec=math.ceil(2 / delivery.masks_per_second) if delivery.masks_per_second else 2)
        for number, found in enumerate(delivery.objects, 1):
            if found.size:
                x, y, z = (max(side, THINNEST_MARKER) for side in found.size)
                marker = Marker(header=delivery.header, ns="saliency", id=number, type=Marker.CUBE, pose=_pose(found))
                marker.scale, marker.color = Vector3(x=x, y=y, z=z), ColorRGBA(r=1.0, g=0.16, b=0.63, a=0.5)
                marker.lifetime = lifetime
                markers.append(marker)
        return MarkerArray(markers=markers)


class PointsOutput(Output):
    topic = "saliency/points"

    def __init__(self, node: Node) -> None:
        self._clouds = importlib.import_module("sensor_msgs_py.point_cloud2")
        super().__init__(node, PointCloud2)

    def message(self, delivery: Delivery) -> Any:
        points = [np.empty((0, 3), np.float32), *(found.points for found in delivery.objects)]
        return self._clouds.create_cloud_xyz32(delivery.header, np.concatenate(points))


class DetectionsOutput(Output):
    topic = "saliency/detections"

    def __init__(self, node: Node) -> None:
        self._messages = importlib.import_module("vision_msgs.msg")
        super().__init__(node, self._messages.Detection2DArray)

    def message(self, delivery: Delivery) -> Any:
        detections = []
        for found in delivery.objects:
            guess = self._messages.ObjectHypothesisWithPose()
            guess.hypothesis.class_id, guess.hypothesis.score, guess.pose.pose = "salient", found.score, _pose(found)
            detection = self._messages.Detection2D(header=delivery.header, results=[guess])
            left, top, width, height = found.box
            detection.bbox.center.position.x, detection.bbox.center.position.y = left + width / 2, top + height / 2
            detection.bbox.size_x, detection.bbox.size_y = width, height
            detections.append(detection)
        return self._messages.Detection2DArray(header=delivery.header, detections=detections)
