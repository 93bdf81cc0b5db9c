"""Records drawn scenes as a rosbag2."""

import cv2
import numpy as np
from rosbags.rosbag2 import StoragePlugin, Writer

from amsod_ros.bags.reader import TYPES
from support import scenes

TOPICS = {
    "rgb": "/camera/color/image_raw",
    "depth": "/camera/aligned_depth_to_color/image_raw",
    "thermal": "/lepton/image_raw",
}


def scene(camera, number, size=(160, 120)):
    return scenes.picture(camera, scenes.disc(size, (0.5 + 0.2 * np.sin(number / 9), 0.5)), number)


def record(path, frames, *, plugin=StoragePlugin.MCAP, compressed=False, size=(160, 120)):
    """Colour and depth at 30 Hz, and thermal at 10 Hz."""
    types = TYPES.types
    kind = f"sensor_msgs/msg/{'CompressedImage' if compressed else 'Image'}"
    with Writer(path, version=8, storage_plugin=plugin) as writer:
        topics = {
            name: writer.add_connection(topic + "/compressed" * compressed, kind, typestore=TYPES)
            for name, topic in TOPICS.items()
        }
        for number in range(frames):
            stamp = 10**18 + number * 10**9 // 30
            header = types["std_msgs/msg/Header"](types["builtin_interfaces/msg/Time"](*divmod(stamp, 10**9)), "camera")
            for order, name in enumerate(["thermal", "rgb", "depth"][number % 3 > 0 :]):
                picture = scene(name, number, size)
                if compressed:
                    fields = "png", cv2.imencode(".png", picture[..., ::-1] if name == "rgb" else picture)[1].ravel()
                else:
                    encoding = "rgb8" if name == "rgb" else "16UC1"
                    fields = size[1], size[0], encoding, 0, picture.nbytes // size[1], picture.view(np.uint8).ravel()
                writer.write(
                    topics[name], stamp + order * 10**6, TYPES.serialize_cdr(types[kind](header, *fields), kind)
                )
    return path
