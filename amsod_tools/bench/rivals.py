"""Nodes to compare ours with: `python -m amsod_tools.bench.rivals floor|eager`."""

import os
import sys
from contextlib import suppress
from functools import partial
from typing import Any

from amsod_ros.transport import use_large_image_transport
from msn_core.allocator import keep_freed_memory
from msn_core.modalities import CAMERAS


def floor() -> None:
    """The least that any node must do: with our transport, answer each colour and depth pair with a blank mask."""
    import numpy as np
    import rclpy
    from sensor_msgs.msg import Image

    from amsod_ros.outputs.output import image_message

    keep_freed_memory(32)
    use_large_image_transport()
    rclpy.init()
    node = rclpy.create_node("amsod")
    masks = node.create_publisher(Image, "saliency/mask", 5)
    newest: dict[str, Any] = {}

    def take(camera: str, message: Any) -> None:
        newest[camera] = message
        colour, depth = newest.get("rgb"), newest.get("depth")
        if camera != "thermal" and colour and depth and colour.header.stamp == depth.header.stamp:
            masks.publish(image_message(np.zeros((colour.height, colour.width), np.uint8), colour.header))

    for camera in CAMERAS:
        node.create_subscription(Image, f"{camera}/image_raw", partial(take, camera), 5)
    with suppress(KeyboardInterrupt):
        rclpy.spin(node)


def eager() -> None:
    """Our node as it is where OpenVINO has no build, and with stock DDS settings."""
    from amsod_ros.__main__ import main

    sys.modules["openvino"] = None  # type: ignore[assignment]
    os.environ["FASTDDS_BUILTIN_TRANSPORTS"] = "DEFAULT"
    main()


if __name__ == "__main__":
    {"floor": floor, "eager": eager}[sys.argv[1]]()
