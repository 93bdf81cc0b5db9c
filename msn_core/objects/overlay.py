"""Draws a saliency map over its picture."""

from collections.abc import Sequence

import cv2
import numpy as np

from msn_core.objects.find import SalientObject
from msn_core.sensors.colour import to_rgb8
from msn_core.sensors.prepare import handling, prepare
from msn_core.sensors.rig import Rig
from msn_core.sensors.view import Array

TINT = (255, 40, 160)
BOX = (255, 230, 0)
# Small thermal pictures are enlarged to this, so that the text fits.
LEAST_WIDTH = 320


def overlay_size(size: tuple[int, int], longest: int) -> tuple[int, int]:
    scale = min(max(1, LEAST_WIDTH / size[0]), longest / max(size))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def draw_overlay(
    rig: Rig,
    saliency: Array,
    objects: Sequence[SalientObject],
    size: tuple[int, int],
    *,
    threshold: float,
    caption: str,
) -> Array:
    """An RGB picture of `size`: the reference, tinted above `threshold`, with boxes and a caption."""
    canvas = _viewable(rig.kinds[rig.reference], rig.pictures[rig.reference], size)
    inside = (cv2.resize(saliency, size) > threshold).astype(np.uint8)
    cv2.copyTo(cv2.transform(canvas, np.column_stack([np.eye(3) * 0.55, np.array(TINT) * 0.45])), inside, canvas)
    for found in objects:
        left, top, width, height = (round(v) for v in np.array(found.box) * (*size, *size) / (*rig.size, *rig.size))
        cv2.rectangle(canvas, (left, top, width, height), BOX, 1)
        distance = f" {found.position[2]:.2f} m" if found.position else ""
        _write(canvas, f"{found.score:.2f}{distance}", (left + 3, top + 15), BOX)
    _write(canvas, caption, (6, size[1] - 8), (255, 255, 255))
    return canvas


def _viewable(kind: str, picture: Array, size: tuple[int, int]) -> Array:
    if not handling(kind).measures:
        return to_rgb8(cv2.resize(picture, size))
    return to_rgb8(cv2.resize(prepare(kind, picture, 320).pixels[..., 0], size))


def _write(canvas: Array, text: str, corner: tuple[int, int], colour: tuple[int, int, int]) -> None:
    (width, height), below = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 0.42, 1)
    canvas[max(0, corner[1] - height - 3) : corner[1] + below, max(0, corner[0] - 2) : corner[0] + width + 2] //= 3
    cv2.putText(canvas, text, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.42, colour, 1, cv2.LINE_AA)
