"""Splits a mask's regions where depth shows separate things.

The supporting surface is taken out, and the rest is cut into pieces. Neighbours are then joined again, most alike
first, until those that are left look like separate things.
"""

import heapq
import math
from operator import add

import cv2
import numpy as np

from msn_core.objects.pieces import Border, Cut, Piece, cut
from msn_core.objects.scene import Scene
from msn_core.objects.support import MARGIN, without_support
from msn_core.sensors.view import Array

# The odds that two neighbours are separate things are a product of these powers. They were fitted to the training
# pictures of MM5 (fruit that touch) and NLPR (single objects), and to drawn balls.
ODDS = 2.45
SHARE_POWER = 1.6  # Of the smaller one's area over the larger's.
NECK_POWER = -1.0  # Of the border's length over the smaller one's width.
# Of their difference in depth and a share of the valley between them, over that width, and a little more.
DEPTH_POWER, VALLEY, LEVEL = 2.0, 0.7, 0.16
# Of their distance in metres, within these limits. Creases far away are mostly noise.
DISTANCE_POWER, DISTANCES = -1.5, (0.5, 2.5)
# Of their difference in colour, over one that a single thing often has. Colour alone never parts a thing.
COLOUR_POWER, SAME_COLOUR = 2.0, 20
# They are separate whatever the odds if this much of the border is a step, or the border is this short beside the
# smaller one's width, unless that one is thin or a small share.
STEEP, NARROW = 0.88, 0.6
SOLID = 0.7
LEAST_SHARE = 0.11
LEAST_SHARE_BEHIND = 0.39
# What is thin, and under this share of the largest thing in its region, is a leftover of the supporting surface.
SLIVER = 0.12


def split(mask: Array, scene: Scene, least: float) -> tuple[list[Array], Array | None]:
    """Each separate thing's cells, as indices into the flattened mask, and the normal of what they stand on.

    No region is cut into things of fewer than `least` cells.
    """
    labels, up = cv2.connectedComponents(mask.view(np.uint8), ltype=cv2.CV_16U)[1], None
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    if not width:
        return [], None
    if scene.metres is not None:
        corner = max(0, left - MARGIN), max(0, top - MARGIN)
        window = np.s_[corner[1] : top + height + MARGIN, corner[0] : left + width + MARGIN]
        regions, metres = labels[window].copy(), scene.metres[window].copy()
        mask, plane = without_support(regions, metres)
        up = plane.normal(scene.lens, corner, len(labels)) if plane and scene.lens else None
        pieces = cut(mask, metres, scene.colours[window], scene.cell)
        labels[window] = regions * mask if pieces is None else _things(pieces, regions * mask, scene.cell, least)
    cells = np.flatnonzero(labels > 0)
    owners = labels.take(cells)
    order = np.argsort(owners, kind="stable")
    return np.split(cells[order], np.flatnonzero(np.diff(owners[order])) + 1), up


def _things(pieces: Cut, regions: Array, cell: float, least: float) -> Array:
    """Labels. A region that has no pieces stays whole."""
    owners = _join(pieces, cell, least)
    areas, cores = np.array([pieces.pieces[owner][:2] for owner in owners]).T
    inside = pieces.labels > 0
    homes = np.zeros(len(owners), int)
    homes[pieces.labels[inside]] = regions[inside]
    largest = np.zeros(int(regions.max()) + 1)
    np.maximum.at(largest, homes, areas)
    owners[(areas < SLIVER * largest[homes]) & (cores < SOLID * areas)] = 0
    things = owners.take(pieces.labels)
    whole = (np.arange(len(largest), dtype=np.uint16) + len(owners)) * (largest == 0)
    return things + whole.take(regions) if whole.any() else things


def _join(found: Cut, cell: float, least: float) -> Array:
    """The piece that each piece ends up part of. Those pieces, and their borders, are updated in place."""
    _, pieces, borders = found
    changes, joins = [0] * len(pieces), []
    queue: list[tuple[float, int, int, int]] = []

    def consider(one: int, other: int) -> None:
        odds = _odds_apart(pieces[one], pieces[other], borders[one][other], cell)
        if odds < 1 or min(pieces[one].area, pieces[other].area) < least:
            heapq.heappush(queue, (odds, one, other, changes[one] + changes[other]))

    for one, neighbours in borders.items():
        for other in neighbours:
            if one < other:
                consider(one, other)
    while queue:
        _, one, other, changed = heapq.heappop(queue)
        if changed != changes[one] + changes[other]:
            continue
        changes[one] += 1
        changes[other] += 1
        pieces[one] = Piece(*map(add, pieces[one], pieces[other]))
        joins.append((one, other))
        for third, border in borders.pop(other).items():
            del borders[third][other]
            if third != one:
                borders[one][third] = borders[third][one] = Border(
                    *map(add, border, borders[one].get(third, (0, 0, 0, 0)))
                )
        for third in borders[one]:
            consider(one, third)
    owners = np.arange(len(pieces), dtype=np.uint16)
    for one, other in reversed(joins):
        owners[other] = owners[one]
    return owners


def _odds_apart(small: Piece, large: Piece, border: Border, cell: float) -> float:
    if small.area > large.area:
        small, large = large, small
    share, width, solid = small.area / large.area, math.sqrt(small.area), small.core / small.area
    depth = small.log_metres / small.core
    behind = (depth - large.log_metres / large.core) / cell
    stepped = border.steep > STEEP * border.length and (behind <= 0 or share > LEAST_SHARE_BEHIND)
    if solid > SOLID and share > LEAST_SHARE and (stepped or border.length < NARROW * width):
        return math.inf
    recoloured = math.hypot(
        *(one / small.core - other / large.core for one, other in zip(small[3:], large[3:], strict=True))
    )
    furthest = max(depth, large.log_metres / large.core)
    valley = max(0, border.log_metres / border.measured - furthest) / cell if border.measured else 0
    return (
        ODDS
        * share**SHARE_POWER
        * (border.length / width) ** NECK_POWER
        * (LEVEL + (abs(behind) + VALLEY * valley) / width) ** DEPTH_POWER
        * min(max(math.exp(depth), DISTANCES[0]), DISTANCES[1]) ** DISTANCE_POWER
        * max(1, recoloured / SAME_COLOUR) ** COLOUR_POWER
    )
