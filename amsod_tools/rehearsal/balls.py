"""A loop of two drawn balls that circle before the motorcycle, so that the demo has objects that move on their own."""

import math

import numpy as np

from amsod_tools.rehearsal.scene import SIZES, clip
from msn_core.sensors.view import Array

# Each ball's colour, its distance in millimetres, and the middle of its path as fractions of the picture.
BALLS = (((250, 200, 20), 1700, (0.24, 0.75)), ((30, 110, 250), 1500, (0.76, 0.75)))
RADIUS, SWING, BOUNCE = 0.09, 0.13, 0.08  # As fractions of the picture's width.
RADIUS_MM = 95


def ball_clip(frames: int) -> dict[str, list[Array]]:
    """Pictures for a colour and a depth camera that stand still."""
    stills, turns = clip(1, dict.fromkeys(("rgb", "depth"), SIZES["rgb"])), np.arange(frames) * 2 * math.pi / frames
    rgb, depth = zip(*(_draw(stills["rgb"][0].copy(), stills["depth"][0].copy(), turn) for turn in turns), strict=True)
    return {"rgb": list(rgb), "depth": list(depth)}


def _draw(rgb: Array, depth: Array, turn: float) -> tuple[Array, Array]:
    height, width = depth.shape
    rows, columns = np.ogrid[:height, :width]
    for side, (colour, millimetres, (x, y)) in zip((-1, 1), BALLS, strict=True):
        across = (columns / width - x - side * SWING * math.cos(turn)) / RADIUS
        down = ((rows - y * height) / width - side * BOUNCE * math.sin(turn)) / RADIUS
        inside = across**2 + down**2 < 1
        across, down = (np.broadcast_to(offsets, inside.shape)[inside] for offsets in (across, down))
        bulge = np.sqrt((1 - across**2 - down**2).clip(0))
        rgb[inside] = np.outer((0.45 + 0.45 * bulge - 0.15 * across - 0.2 * down).clip(0, 1), colour)
        depth[inside] = millimetres - RADIUS_MM * bulge
    return rgb, depth
