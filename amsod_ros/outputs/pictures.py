"""The mask, the instances, the overlay, and the lens that goes with them."""

import time
from typing import Any

import cv2
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from amsod_ros.outputs.output import Needs, Output, as_bytes, image_message
from amsod_ros.scheduling.pipeline import Delivery
from amsod_ros.scheduling.rate import RateLimit
from msn_core import Lens
from msn_core.sensors.view import Array


class MaskOutput(Output):
    topic, kind = "saliency/mask", Image

    def message(self, delivery: Delivery) -> Image:
        return image_message(delivery.result.mask, delivery.header)


class InstancesOutput(Output):
    topic, kind, needs = "saliency/instances", Image, Needs.OBJECTS

    def message(self, delivery: Delivery) -> Image:
        message = image_message(delivery.result.instances, delivery.header)
        message.encoding = "mono16"
        return message


class OverlayOutput(Output):
    topic, kind, needs = "saliency/overlay", Image, Needs.OBJECTS
    depth = 1  # A viewer that stalls must not make us hold or resend old pictures.

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self._limit = RateLimit()

    def message(self, delivery: Delivery) -> Any:
        if not self._limit.allows(time.monotonic(), delivery.job.settings.overlay_fps):
            return None
        picture = delivery.result.overlay(
            delivery.job.settings.overlay_size, f"{delivery.masks_per_second:.0f} masks/s"
        )
        return self.pack(picture, delivery.header)

    def pack(self, picture: Array, header: Any) -> Any:
        return image_message(picture, header)


class CompressedOverlayOutput(OverlayOutput):
    topic, kind = "saliency/overlay/compressed", CompressedImage

    def pack(self, picture: Array, header: Any) -> CompressedImage:
        jpeg = cv2.imencode(".jpg", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR), (cv2.IMWRITE_JPEG_QUALITY, 85))[1]
        return CompressedImage(header=header, format="rgb8; jpeg compressed bgr8", data=as_bytes(jpeg))


class CameraInfoOutput(Output):
    topic, kind = "saliency/camera_info", CameraInfo

    def message(self, delivery: Delivery) -> CameraInfo | None:
        lens = delivery.result.rig.lens
        return info_message(lens, delivery.result.rig.size, delivery.header) if lens else None


def info_message(lens: Lens, size: tuple[int, int], header: Any) -> CameraInfo:
    fx, fy, cx, cy = lens.at(size)
    return CameraInfo(
        header=header,
        width=size[0],
        height=size[1],
        distortion_model=lens.model,
        d=list(lens.distortion) or [0.0] * 5,
        k=[fx, 0.0, cx, 0.0, fy, cy, 0.0, 0.0, 1.0],
        r=[1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0],
        p=[fx, 0.0, cx, 0.0, 0.0, fy, cy, 0.0, 0.0, 0.0, 1.0, 0.0],
    )
