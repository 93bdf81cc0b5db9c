"""Random crops, flips and wider views of a labelled scene."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from msn_core.sensors.view import Array, shrink

# Objects in photographs fill a quarter of the frame, and those in a robot's view far less. A network that has
# seen only the first pads small objects out with their surroundings.
SMALL_OBJECT = 0.1
WIDER_SHARE = 0.25
# This share of all views is from much further off, where a person is a few dozen pixels tall.
DISTANT_SHARE = 0.06
LEAST_MARGIN = 0.06
# Mirroring stops this short of the object, which would otherwise bleed into it.
CLEARANCE = 0.02


class Framing(NamedTuple):
    """Positions run from 0 to 1 across both the output and the source, x before y."""

    affine: Array  # 2 x 3, from the output to the source
    margins: Array  # 2 x 2: for each axis, how far the background reaches in from the source's two edges


def object_share(mask: Array) -> float:
    return float(cv2.mean(mask)[0]) / 255


def random_framing(mask: Array, rng: Generator, *, plain: bool, turned_share: float = 0) -> Framing:
    """`plain` only crops and flips. `turned_share` of the others are from a camera on its side or upside down."""
    margins = _margins(mask)
    large = not plain and object_share(mask) > SMALL_OBJECT
    wider = large and rng.random() < WIDER_SHARE
    zoom = rng.uniform(1.1, 1.7) if wider else min(1.0, rng.uniform(0.8 if large else 0.7, 1.15))
    if not plain and rng.random() < DISTANT_SHARE:
        wider, zoom = True, rng.uniform(2, 4) if large else rng.uniform(1.3, 2.2)
    scale = zoom * np.exp(rng.uniform(-0.12, 0, 2))
    place = rng.random(2)
    if wider:  # An object that the frame cuts off stays at that edge.
        place = np.where(margins.min(1) < LEAST_MARGIN, margins.argmin(1), place)
    angle = rng.normal(0, 0.12) if not plain and rng.random() < 0.25 else 0.0
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    linear = turn * scale * [rng.choice([-1, 1]), 1]
    if not plain and rng.random() < turned_share:
        linear = linear @ np.linalg.matrix_power(np.array([[0, -1], [1, 0]]), rng.choice([1, 2, 3], p=[0.3, 0.4, 0.3]))
    centre = 0.5 + (place - 0.5) * (1 - scale)
    return framing_of(mask, np.column_stack([linear, centre - linear.sum(1) / 2]))


def framing_of(mask: Array, affine: Array) -> Framing:
    margins = _margins(mask)
    return Framing(affine, np.where(margins < LEAST_MARGIN, 1, margins - CLEARANCE))


def _margins(mask: Array) -> Array:
    left, top, width, height = cv2.boundingRect((mask > 127).astype(np.uint8))
    size = np.array(mask.shape[::-1])
    return np.column_stack([(left, top), size - (left + width, top + height)]) / size[:, None]


def reframe(picture: Array, framing: Framing, side: int, *, nearest: bool = False) -> Array:
    """Past the source's edges its margins are mirrored back and forth, so that the object is not repeated."""
    if not nearest and (fitting := round(1.3 * side / np.hypot(*framing.affine[0, :2]))) < max(picture.shape[:2]) / 1.5:
        picture = shrink(picture, fitting)  # Or it would alias, as frames at inference do not.
    steps = (np.arange(side, dtype=np.float32) + 0.5) / side
    maps = []
    for (across, down, start), (before, after), size in zip(
        framing.affine.tolist(), framing.margins.tolist(), picture.shape[1::-1], strict=True
    ):
        position = across * steps + (down * steps[:, None] + start)
        for outside, edge, margin in ((position < 0, 0, before), (position > 1, 1, after)):
            inward = margin - np.abs(np.abs(position[outside] - edge) % (2 * margin) - margin)
            position[outside] = np.abs(edge - inward)
        maps.append(position * size - 0.5)
    method = cv2.INTER_NEAREST if nearest else cv2.INTER_LINEAR
    return cv2.remap(picture, maps[0], maps[1], method, borderMode=cv2.BORDER_REPLICATE)
