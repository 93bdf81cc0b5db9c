"""Drawn scenes whose right answer is known: one object in front of a wall."""

import math

import cv2
import numpy as np

from msn_core import Lens

SIZE = (320, 240)


def lens(degrees, size=SIZE):
    focal = size[0] / 2 / math.tan(math.radians(degrees) / 2)
    return Lens(*size, focal, focal, (size[0] - 1) / 2, (size[1] - 1) / 2)


def disc(size=SIZE, centre=(0.5, 0.5), radius=0.2):
    y, x = np.indices(size[::-1]) + 0.5
    return np.hypot(x - centre[0] * size[0], y - centre[1] * size[1]) < radius * size[1]


def box(seen_by, centre=(0.2, -0.1, 1.5), extent=(0.4, 0.3), camera_at=(0, 0, 0)):
    """Where a face of `extent` metres, square to the axis, falls in a camera's picture."""
    y, x = np.indices((seen_by.height, seen_by.width))
    cx, cy, z = np.subtract(centre, camera_at)
    across, down = (x - seen_by.cx) / seen_by.fx * z - cx, (y - seen_by.cy) / seen_by.fy * z - cy
    return (np.abs(across) < extent[0] / 2) & (np.abs(down) < extent[1] / 2)


def picture(camera, inside, seed=0):
    """A red, warm object at 1.5 m before a grey, cool wall at 3 m, with a little noise."""
    noise = np.random.default_rng(seed).standard_normal(inside.shape)
    if camera == "rgb":
        return (np.where(inside[..., None], (210, 40, 30), (150, 155, 150)) + 2 * noise[..., None]).astype(np.uint8)
    if camera == "depth":
        return (np.where(inside, 1500, 3000) + 2 * noise).astype(np.uint16)
    return (np.where(inside, 30600, 29400) + 6 * noise).astype(np.uint16)


def with_holes(depth, share=0.3, hole=0):
    return np.where(np.random.default_rng(1).random(depth.shape) < share, hole, depth).astype(depth.dtype)


def iou(probabilities, inside):
    found = probabilities > (127 if probabilities.dtype == np.uint8 else 0.5)
    truth = cv2.resize(inside.astype(np.uint8), found.shape[::-1], interpolation=cv2.INTER_NEAREST) > 0
    return (found & truth).sum() / (found | truth).sum()


def centre_of(probabilities):
    y, x = np.nonzero(probabilities > probabilities.max() / 2)
    return np.array([x.mean(), y.mean()])
