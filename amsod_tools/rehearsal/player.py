"""Publishes pictures as cameras, each at its own rate."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from builtin_interfaces.msg import Time
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from amsod_ros.inputs.camera_info import info_topic
from amsod_ros.outputs.output import image_message
from amsod_ros.outputs.pictures import info_message
from msn_core import Lens
from msn_core.sensors.view import Array


@dataclass(eq=False)
class Camera:
    """One camera. All but `topic`, `reliable` and `kind` may be changed while it plays.

    Attributes:
        picture: From seconds since the start to what the camera then shows; None for no frame.
        stamp: From the true time of a frame to its stamp.
        delay: Seconds from taking a frame to sending it.
        edit: Changes each message before it is sent.
    """

    topic: str
    picture: Callable[[float], Array | None]
    rate: float = 30.0
    reliable: bool = True
    frame_id: str = "camera"
    lens: Lens | None = None
    on: bool = True
    stamp: Callable[[float], float] = field(default=lambda seconds: seconds)
    delay: float = 0.0
    edit: Callable[[Any], Any] = field(default=lambda message: message)
    kind: Any = Image
    sent: int = 0


class Player:
    """Plays cameras from a thread of its own until it is closed. Cameras of one rate are in step."""

    def __init__(self, node: Node, cameras: Sequence[Camera]) -> None:
        self._node = node
        self._publishers = {}
        for camera in cameras:
            qos = QoSProfile(
                depth=5, reliability=ReliabilityPolicy.RELIABLE if camera.reliable else ReliabilityPolicy.BEST_EFFORT
            )
            info = node.create_publisher(CameraInfo, info_topic(camera.topic), qos) if camera.lens else None
            self._publishers[camera] = node.create_publisher(camera.kind, camera.topic, qos), info
        self.error: Exception | None = None
        self.stopped = threading.Event()
        self.started_at = time.time()
        self._thread = threading.Thread(target=self._play, daemon=True)
        self._thread.start()

    def subscribers(self, camera: Camera) -> int:
        return self._publishers[camera][0].get_subscription_count()

    def close(self) -> None:
        self.stopped.set()
        self._thread.join()
        for publishers in self._publishers.values():
            for publisher in filter(None, publishers):
                self._node.destroy_publisher(publisher)
        self._publishers = {}

    def _play(self) -> None:
        start = time.monotonic()
        taken = dict.fromkeys(self._publishers, 0.0)
        try:
            while True:
                camera = min(taken, key=lambda camera: round(taken[camera] + camera.delay, 6))
                if self.stopped.wait(max(0.0, start + taken[camera] + camera.delay - time.monotonic())):
                    return
                # Like a real camera, drop frames instead of falling ever further behind.
                if camera.on and time.monotonic() - start - taken[camera] - camera.delay < max(0.2, 2 / camera.rate):
                    self._send(camera, taken[camera])
                taken[camera] += 1 / camera.rate
        except Exception as error:
            self.error = error
            self.stopped.set()

    def _send(self, camera: Camera, seconds: float) -> None:
        picture = camera.picture(seconds)
        if picture is None:
            return
        whole, nanoseconds = divmod(round(camera.stamp(self.started_at + seconds) * 1e6) * 1000, 10**9)
        header = Header(stamp=Time(sec=whole, nanosec=nanoseconds), frame_id=camera.frame_id)
        images, infos = self._publishers[camera]
        if infos and camera.lens:
            infos.publish(info_message(camera.lens, (picture.shape[1], picture.shape[0]), header))
        images.publish(camera.edit(image_message(picture, header)))
        camera.sent += 1
