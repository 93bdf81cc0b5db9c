"""A short clip to play: a camera panning over the Middlebury 2014 motorcycle, which scikit-image ships.

Colour and depth are real. The thermal stream is simulated.
"""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from skimage.data import stereo_motorcycle

from msn_core.sensors.files import write_png
from msn_core.sensors.view import Array

# The stereo rig, at the size that scikit-image ships.
FOCAL_PIXELS, BASELINE_MM, DISPARITY_OFFSET = 994.978, 193.001, 31.086
WINDOW = (660, 495)
SIZES = {"rgb": (640, 480), "depth": (640, 480), "thermal": (160, 120)}


@cache
def _whole() -> dict[str, Array]:
    rgb, _, disparity = stereo_motorcycle()
    measured = np.isfinite(disparity)
    disparity = np.where(measured, disparity, 0)
    depth = measured * (FOCAL_PIXELS * BASELINE_MM / (disparity + DISPARITY_OFFSET))
    # Simulated: whatever stands clear of the floor and the back of the room is warm, and dark parts warmer.
    nearness = cv2.dilate(disparity.astype(np.float32), np.ones((3, 3), np.uint8))
    floor = np.quantile(nearness, 0.15, axis=1, keepdims=True)
    warm = np.clip((nearness - np.maximum(floor + 3, 32)) / 6, 0, 1)
    kelvin = 293 + warm * 9 + (1 - rgb.mean(2) / 255) * (2 + 6 * warm)
    return {
        "rgb": rgb,
        "depth": depth.astype(np.uint16),
        "thermal": (cv2.GaussianBlur(kelvin, (0, 0), 2) * 100).astype(np.uint16),
    }


def clip(frames: int, sizes: Mapping[str, tuple[int, int]] = SIZES) -> dict[str, list[Array]]:
    """A loop of pictures for each camera: RGB, millimetres and centikelvin."""
    pictures: dict[str, list[Array]] = {name: [] for name in sizes}
    for turn in np.linspace(0, 2 * np.pi, frames, endpoint=False):
        for name, size in sizes.items():
            whole = _whole()[name]
            left = round((whole.shape[1] - WINDOW[0]) * (1 + np.sin(turn)) / 2)
            top = round((whole.shape[0] - WINDOW[1]) * (1 + np.cos(turn)) / 2)
            method = cv2.INTER_NEAREST if name == "depth" else cv2.INTER_AREA
            pictures[name].append(
                cv2.resize(whole[top : top + WINDOW[1], left : left + WINDOW[0]], size, interpolation=method)
            )
    return pictures


def write_clip(folder: Path, frames: int, sizes: Mapping[str, tuple[int, int]] = SIZES) -> dict[str, Path]:
    return write_pictures(folder, clip(frames, sizes))


def write_pictures(folder: Path, cameras: Mapping[str, list[Array]]) -> dict[str, Path]:
    for name, pictures in cameras.items():
        (folder / name).mkdir(parents=True)
        for number, picture in enumerate(pictures):
            write_png(folder / name / f"{number:03}.png", picture)
    return {name: folder / name for name in cameras}
