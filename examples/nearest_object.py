"""Chooses the nearest salient object, and publishes its place on `target` for as long as it keeps its id.

Run it beside amsod with `python3 examples/nearest_object.py`. It needs only rclpy and ROS's common messages.
"""

import math

import rclpy
from geometry_msgs.msg import PoseStamped
from rclpy.node import Node
from visualization_msgs.msg import Marker, MarkerArray


def distance(box: Marker) -> float:
    return math.hypot(box.pose.position.x, box.pose.position.y, box.pose.position.z)


class NearestObject(Node):
    def __init__(self) -> None:
        super().__init__("nearest_object")
        self._chosen = 0
        self._target = self.create_publisher(PoseStamped, "target", 1)
        self.create_subscription(MarkerArray, "saliency/markers", self._on_markers, 1)

    def _on_markers(self, message: MarkerArray) -> None:
        boxes = {marker.id: marker for marker in message.markers if marker.type == Marker.CUBE}
        if not boxes:
            return
        if self._chosen not in boxes:
            self._chosen = min(boxes.values(), key=distance).id
            self.get_logger().info(f"following object {self._chosen}")
        box = boxes[self._chosen]
        self._target.publish(PoseStamped(header=box.header, pose=box.pose))


if __name__ == "__main__":
    rclpy.init()
    try:
        rclpy.spin(NearestObject())
    except KeyboardInterrupt:
        pass
    except Exception:
        if rclpy.ok():  # A signal shuts ROS down at any moment, and whichever call is then under way fails.
            raise
