"""Records pictures as a rosbag2. It needs no ROS."""

from collections.abc import Iterable
from itertools import groupby
from pathlib import Path
from typing import Any

import cv2
from rosbags.rosbag2 import StoragePlugin, Writer

from amsod_tools.bags.reader import TYPES
from msn_core.sensors.view import Array

START, APART = 10**18, 10**6  # Nanoseconds: the first stamp, and between frames that were taken together.


def record(
    path: Path,
    frames: Iterable[tuple[str, float, Array]],
    *,
    plugin: StoragePlugin = StoragePlugin.MCAP,
    compressed: bool = False,
) -> Path:
    """Each frame is a topic, seconds from the start, and an 8-bit RGB or 16-bit grey picture."""
    types: Any = TYPES.types
    kind, connections = f"sensor_msgs/msg/{'CompressedImage' if compressed else 'Image'}", {}
    with Writer(path, version=8, storage_plugin=plugin) as writer:
        for seconds, together in groupby(frames, lambda frame: frame[1]):
            stamp = START + int(seconds * 1e9)
            header = types["std_msgs/msg/Header"](types["builtin_interfaces/msg/Time"](*divmod(stamp, 10**9)), "camera")
            for order, (topic, _, picture) in enumerate(together):
                if topic not in connections:
                    connections[topic] = writer.add_connection(
                        topic + "/compressed" * compressed, kind, typestore=TYPES
                    )
                message = types[kind](header, *_fields(picture, compressed))
                writer.write(connections[topic], stamp + order * APART, TYPES.serialize_cdr(message, kind))
    return path


def _fields(picture: Array, compressed: bool) -> tuple[Any, ...]:
    colour = picture.ndim == 3
    if compressed:
        return "png", cv2.imencode(".png", picture[..., ::-1] if colour else picture)[1].ravel()
    height, width = picture.shape[:2]
    return height, width, "rgb8" if colour else "16UC1", 0, picture.nbytes // height, picture.view("u1").ravel()
