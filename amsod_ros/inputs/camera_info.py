"""Where a camera's camera_info is, and the lens that it describes."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from amsod_ros.config.settings import Settings, is_rectified
from msn_core import Lens, Placement
from msn_core.sensors.intrinsics import Intrinsics


def info_topic(image_topic: str) -> str:
    """The camera_info beside an image topic."""
    folder, slash, _ = image_topic.rpartition("/")
    return f"{folder}{slash}camera_info"


def decode_lens(info: Any, image_topic: str) -> Lens | None:
    """The lens in a CameraInfo, or None from a camera that was never calibrated."""
    roi = info.roi
    k, p, d = (tuple(map(float, numbers)) for numbers in (info.k, info.p, info.d))
    intrinsics = Intrinsics(
        info.width,
        info.height,
        k,
        p,
        d,
        model=info.distortion_model,
        window=(roi.x_offset, roi.y_offset, roi.width, roi.height),
        binning=(info.binning_x, info.binning_y),
    )
    return Lens.of(intrinsics, rectified=is_rectified(image_topic)) if intrinsics.calibrated else None


def calibrate(settings: Settings, lenses: Mapping[str, Lens | None], camera: str) -> Placement:
    """A camera's placement, with its lens from an intake's `known_lenses`."""
    placement, lens = settings.placements[camera], lenses.get(camera)
    return replace(placement, lens=lens) if lens else placement
