"""One result as a line of JSON, for `amsod bag` and for the trigger's answer."""

import json
from typing import Any

import numpy as np

from amsod_ros.scheduling.pipeline import Delivery
from msn_core.objects.salient import SalientObject


def as_json(delivery: Delivery) -> str:
    """Without the transform to `target_frame`, the objects have their ids and boxes but no places."""
    stamp, unplaced = delivery.header.stamp, delivery.missing is not None
    objects = delivery.result.seen if unplaced else delivery.placed
    record = {
        "stamp": stamp.sec + stamp.nanosec / 1e9,
        "stamp_ns": stamp.sec * 10**9 + stamp.nanosec,
        "frame_id": delivery.frame_id,
        "camera_frame_id": delivery.header.frame_id,
        "cameras": delivery.result.cameras,
        "objects": [_describe(found, unplaced) for found in objects],
    }
    return json.dumps(record)


def _describe(found: SalientObject, unplaced: bool) -> dict[str, Any]:
    cuboid = None if unplaced else found.cuboid
    places = (found.position, cuboid.centre, cuboid.size, cuboid.orientation) if cuboid else (None,) * 4
    return {"id": found.id, "score": round(found.score, 3), "box": np.round(found.box, 1).tolist()} | {
        name: numbers and np.round(numbers, 4).tolist()
        for name, numbers in zip(("position", "centre", "size", "orientation"), places, strict=True)
    }
