"""Where a camera's camera_info is, and the lens that it describes."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from amsod_ros.config.settings import Settings
from msn_core import Lens, Placement


def info_topic(image_topic: str) -> str:
    """The camera_info beside an image topic."""
    folder, slash, _ = image_topic.rpartition("/")
    return f"{folder}{slash}camera_info"


def decode_lens(info: Any, image_topic: str) -> Lens | None:
    """The lens in a CameraInfo, or None from a camera that was never calibrated."""
    k, p = [float(value) for value in info.k], [float(value) for value in info.p]
    if not (k[0] and info.width and info.height):
        return None
    roi = info.roi
    width, height = (roi.width, roi.height) if roi.width and roi.height else (info.width, info.height)
    # A rectified picture follows P, and has no distortion left.
    if "rect" in "/".join(image_topic.split("/")[-3:]).replace("direct", "") and p[0]:
        return Lens(width, height, p[0], p[5], p[2] - roi.x_offset, p[6] - roi.y_offset)
    model = info.distortion_model or "plumb_bob"
    distortion = (
        (tuple(info.d), model) if any(info.d) or (model == "equidistant" and len(info.d)) else ((), "plumb_bob")
    )
    return Lens(width, height, k[0], k[4], k[2] - roi.x_offset, k[5] - roi.y_offset, *distortion)


def calibrate(settings: Settings, lenses: Mapping[str, Lens | None], camera: str) -> Placement:
    """A calibration file takes the place of a camera_info topic."""
    placement, lens = settings.placements[camera], lenses.get(camera)
    return replace(placement, lens=lens) if lens and not placement.lens else placement
