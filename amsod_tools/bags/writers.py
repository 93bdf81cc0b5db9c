"""A bag of results."""

from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

from rosbags import rosbag2

from amsod_ros.outputs.status_message import mask_status
from amsod_ros.scheduling.pipeline import Delivery
from amsod_tools.bags.reader import TYPES

_MESSAGES = SimpleNamespace(**{name.rpartition("/")[2]: kind for name, kind in TYPES.types.items()})


class BagWriter:
    """`/saliency/mask` and `/saliency/status`, recorded at their reference frames' times."""

    def __init__(self, folder: Path, *, sqlite: bool) -> None:
        folder = folder.resolve()
        if folder.is_dir():
            folder.rmdir()  # It is empty, and rosbags insists on making it.
        # Version 8 is the newest whose metadata Humble reads.
        self._writer = rosbag2.Writer(
            folder, version=8, storage_plugin=rosbag2.StoragePlugin["SQLITE3" if sqlite else "MCAP"]
        )
        self._opened = ExitStack()  # Unlike `close`, leaving the writer lets go of its file even on a full disk.
        self._opened.enter_context(self._writer)
        self._masks = self._writer.add_connection("/saliency/mask", "sensor_msgs/msg/Image", typestore=TYPES)
        self._statuses = self._writer.add_connection(
            "/saliency/status", "diagnostic_msgs/msg/DiagnosticArray", typestore=TYPES
        )

    def write(self, delivery: Delivery) -> None:
        result, header, recorded = delivery.result, delivery.header, round(delivery.job.reference.arrival * 1e9)
        width, height = result.rig.size
        for connection, message in (
            (self._masks, _MESSAGES.Image(header, height, width, "mono8", 0, width, result.mask.ravel())),
            (self._statuses, mask_status(_MESSAGES, result, header)),
        ):
            self._writer.write(connection, recorded, TYPES.serialize_cdr(message, connection.msgtype))

    def close(self) -> None:
        self._opened.close()
