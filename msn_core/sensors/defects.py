"""Pixels of a thermal picture that are no measurement: stuck ones, dead lines and padding."""

from functools import reduce

import cv2
import numpy as np

from msn_core.sensors.limits import bulk
from msn_core.sensors.view import Array, sample_of

# The highest count of sensors of 10 to 16 bits, plain or shifted to fill 16.
FULL_SCALES = {255, *(2**bits - 1 for bits in range(10, 17)), *(65536 - 2**shift for shift in range(1, 7))}
# A scene that merely clips has values nearer to the limit than this share of its span.
LEAST_GAP = 0.02
# A value that fills more of the picture than this is its background.
MOST_STUCK = 0.65
# Patches that fill this much of a flat scene are the background of a simulated one.
LEAST_BACKGROUND = 0.08
# A larger patch at full scale is an object, even with no glow around it.
LARGEST_HOT_PATCH = 0.02
# A row or column is dead if this share of it lies this many of the bulk's spans outside the bulk.
DEAD_SHARE, DEAD_SPANS = 0.75, 3
# More such lines than this share are a sky or a pipe.
MOST_DEAD_LINES = 0.04


def find_defects(heat: Array, least_span: float) -> Array | None:
    """True for each pixel that is to be filled from around it; None if there is none. `heat` must be finite."""
    least, greatest = cv2.minMaxLoc(heat)[:2]
    scene = ordered = np.sort(sample_of(heat).astype(np.float32), axis=None)
    limits = [value for value in (least, greatest) if _is_limit(value, value == least, heat)]
    if limits:
        scene = ordered[(ordered != limits[0]) & (ordered != limits[-1])]
        if scene.size <= (1 - MOST_STUCK) * ordered.size:
            return None
    low, high = bulk(scene)
    span = max(high - low, least_span)
    low, high = low - DEAD_SPANS * span, high + DEAD_SPANS * span
    found = [_dead_lines(heat, low, high)] if least < low or greatest > high else []
    tame = scene[(scene >= low) & (scene <= high)]
    flat = scene[-1 - scene.size // 400] - scene[scene.size // 400] < least_span
    # In eight bits, a camera's own gain puts its hottest and coldest things at the limits.
    raw = heat.dtype != np.uint8
    for value in limits:
        apart = max(tame[0] - value, value - tame[-1]) > max(LEAST_GAP * span, least_span / (8 if raw else 2))
        if apart and raw and value == least and not flat:
            found.append(heat == heat.dtype.type(value))
        elif apart and (raw or value == least):
            found.append(_less_objects(heat, value, glows_above=high if raw and not flat else None))
        elif _pads(heat, value):
            found.append(_whole_lines(heat == heat.dtype.type(value)))
    masks = [mask for mask in found if mask is not None and mask.any()]
    return reduce(np.logical_or, masks) if masks else None


def _pads(heat: Array, value: float) -> bool:
    """Whether two opposite edges hold nothing else."""
    edges = heat[[0, -1]], heat[:, [0, -1]]
    return bool(heat[0, 0] == value and any((pair == value).all() for pair in edges))


def _is_limit(value: float, is_least: bool, heat: Array) -> bool:
    """Whether an extreme is where a sensor stops, or what its picture is padded with."""
    if value <= 0 if is_least else value in FULL_SCALES:
        return True
    if heat[0, 0] != value and heat[-1, -1] != value:
        return False
    middle = heat[len(heat) // 2]
    noisy = np.count_nonzero(middle[1:] != middle[:-1]) > len(middle) / 4  # A simulator's background is even too.
    return bool(noisy) and any((edge == value).all() for edge in (heat[0], heat[-1], heat[:, 0], heat[:, -1]))


def _dead_lines(heat: Array, low: float, high: float) -> Array | None:
    dead = []
    for lines in (heat, heat.T):
        probes = lines.T[:: max(1, lines.shape[1] // 16)].astype(np.float32, order="C")
        wild = ((probes < low) | (probes > high)).sum(0, np.uint8) >= DEAD_SHARE * len(probes)
        dead.append(wild & (np.count_nonzero(wild) <= max(4, MOST_DEAD_LINES * len(wild))))
    return dead[0][:, None] | dead[1] if dead[0].any() or dead[1].any() else None


def _whole_lines(stuck: Array) -> Array:
    return np.logical_or.outer(stuck.all(1), stuck.all(0))


def _less_objects(heat: Array, value: float, glows_above: float | None) -> Array | None:
    """The pixels at `value`, less the patches that may be real: all, or else those that are large or have a glow."""
    stuck = heat == heat.dtype.type(value)
    rest = (stuck & ~_whole_lines(stuck)).view(np.uint8)
    patches = rest & (cv2.boxFilter(rest, -1, (3, 3), normalize=False, borderType=cv2.BORDER_CONSTANT) > 2)
    share = np.count_nonzero(patches) / patches.size
    if share > LEAST_BACKGROUND:
        return None
    if share and glows_above is not None and share <= LARGEST_HOT_PATCH:
        glow = cv2.dilate(((heat > glows_above) & ~stuck).view(np.uint8), None) & patches  # type: ignore[call-overload]
        if not glow.any():
            return stuck
        labels = cv2.connectedComponents(patches)[1]
        patches = np.isin(labels, labels[glow > 0])
    return stuck & (patches == 0)
