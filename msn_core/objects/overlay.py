"""Draws objects over their picture."""

import colorsys
from collections.abc import Sequence

import cv2
import numpy as np

from msn_core.objects.crop import Window
from msn_core.objects.salient import SalientObject
from msn_core.sensors.colour import to_rgb8
from msn_core.sensors.prepare import handling, prepare
from msn_core.sensors.rig import Rig
from msn_core.sensors.view import Array

WHITE = (255, 255, 255)
# Small thermal pictures are enlarged to this, so that the text fits.
LEAST_WIDTH = 320


def overlay_size(size: tuple[int, int], longest: int) -> tuple[int, int]:
    scale = min(max(1, LEAST_WIDTH / size[0]), longest / max(size))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def colour_of(number: int) -> tuple[int, ...]:
    """An id's RGB. Steps of the golden ratio around the hues keep ids that are close in number apart."""
    return tuple(round(255 * value) for value in colorsys.hsv_to_rgb((0.29 + number * 0.618034) % 1, 0.85, 1))


def draw_overlay(rig: Rig, instances: Array, objects: Sequence[SalientObject], window: Window, caption: str) -> Array:
    """The reference in RGB at the size of `instances`, with the objects' colours, the crop's outline and a caption."""
    size = instances.shape[1], instances.shape[0]
    canvas = _viewable(rig.kinds[rig.reference], rig.pictures[rig.reference], size)
    scale = np.divide(size * 2, rig.size * 2)
    if window[2:] != rig.size:
        cv2.rectangle(canvas, (scale * window).round().astype(int).tolist(), WHITE, 1)
    boxes = [(scale * found.box).round().astype(int).tolist() for found in objects]
    for found, (left, top, width, height) in zip(objects, boxes, strict=True):
        around = np.s_[max(0, top - 4) : top + height + 4, max(0, left - 4) : left + width + 4]
        tint = np.column_stack([np.eye(3) * 0.55, np.multiply(colour_of(found.id), 0.45)])
        inside = (instances[around] == found.id).view(np.uint8)
        canvas[around] = cv2.copyTo(cv2.transform(canvas[around], tint), inside, canvas[around].copy())
    for found, box in zip(objects, boxes, strict=True):
        cv2.rectangle(canvas, box, colour_of(found.id), 1)
        distance = f" {found.distance:.2f} m" if found.distance else ""
        _write(canvas, f"#{found.id}{distance}", (box[0] + 2, max(box[1] - 5, 12)), colour_of(found.id))
    _write(canvas, caption, (6, size[1] - 8), WHITE)
    return canvas


def tiled(pictures: list[Array], columns: int) -> Array:
    """Pictures of one size in rows, with black after the last."""
    pictures = pictures + [np.zeros_like(pictures[0])] * (-len(pictures) % columns)
    return np.vstack([np.hstack(pictures[start : start + columns]) for start in range(0, len(pictures), columns)])


def _viewable(kind: str, picture: Array, size: tuple[int, int]) -> Array:
    if not handling(kind).measures:
        return to_rgb8(cv2.resize(picture, size))
    return to_rgb8(cv2.resize(prepare(kind, picture, 320).pixels[..., 0], size))


def _write(canvas: Array, text: str, corner: tuple[int, int], colour: tuple[int, ...]) -> None:
    (width, height), below = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 0.42, 1)
    canvas[max(0, corner[1] - height - 3) : corner[1] + below, max(0, corner[0] - 2) : corner[0] + width + 2] //= 3
    cv2.putText(canvas, text, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.42, colour, 1, cv2.LINE_AA)
