"""Finds the table, floor or wall that the salient regions rest on.

A plane's inverse depth is linear in the picture's coordinates, so no lens is needed.
"""

from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from msn_core.sensors.lens import Lens
from msn_core.sensors.view import Array

# How far around a region, in cells, its support is looked for.
MARGIN = 7
# A region rests on a plane that takes up this share of its surroundings, and stands on it if this share is above it.
LEAST_RESTING = 0.25
LEAST_STANDING = 0.15
# Only cells within this share of the tolerance are taken out, which spares the feet of objects.
FOOT = 0.4
SAMPLES = 256
TRIALS = 48
# A plane is tried for with this tolerance, in inverse metres for each inverse metre, and then measures its own.
ROUGHLY = 0.008
# The least share of the surroundings that a plane takes up.
LEAST_SHARE = 0.2
# A cell stands out of a plane by this many times the plane's scatter, and by at least this share of its distance.
SCATTERS = 3.0
LEAST_RELIEF = 0.003


class Plane(NamedTuple):
    """Inverse depth is `slope` times (column, row, 1), give or take `tolerance`."""

    slope: Array
    tolerance: float

    def heights(self, nearness: Array) -> Array:
        """How many tolerances each cell lies before the plane."""
        across, down, level = self.slope.astype(np.float32)
        rows, columns = (np.arange(length, dtype=np.float32) for length in nearness.shape)
        return (nearness - columns * across - (rows * down + level)[:, None]) / np.float32(self.tolerance)

    def normal(self, lens: Lens, corner: tuple[int, int], side: int) -> Array:
        """In the optical frame. The plane's columns and rows count from `corner` of a grid of `side` cells."""
        cells = np.array([[0.4, 0.4], [0.6, 0.4], [0.4, 0.6]]) * side
        nearness = (cells - corner) @ self.slope[:2] + self.slope[2]
        away = np.linalg.solve(lens.rays((cells + 0.5) / side), nearness)
        return -away / np.linalg.norm(away)


def find_plane(nearness: Array, around: Array) -> Plane | None:
    """The plane that most of the cells `around` lie on, by RANSAC. `nearness` is inverse depth."""
    cells = np.flatnonzero(around)
    if len(cells) < SAMPLES // 8:
        return None
    cells = cells[np.arange(SAMPLES) * len(cells) // SAMPLES]
    rows, columns = np.divmod(cells, around.shape[1])
    places, values = np.column_stack([columns, rows, np.ones(SAMPLES)]), nearness[rows, columns]
    # The nudge keeps three cells in a line from making the batch singular.
    slopes = np.linalg.solve(places[_triples()] + 1e-6 * np.eye(3), values[_triples(), None])[..., 0]
    fits = np.abs(slopes @ places.T - values) < ROUGHLY * values
    on = fits[fits.sum(1).argmax()]
    if on.sum() < LEAST_SHARE * SAMPLES:
        return None
    for _ in range(2):
        slope = np.linalg.lstsq(places[on], values[on], rcond=None)[0]
        errors = np.abs(places @ slope - values)
        tolerance = max(SCATTERS * 1.48 * np.sort(errors[on])[on.sum() // 2], LEAST_RELIEF * values[on].mean())
        on = errors < tolerance
    return Plane(slope, float(tolerance))


@lru_cache(maxsize=1)
def _triples() -> Array:
    """The same draws every time, so that the same picture gives the same objects."""
    return np.random.default_rng(0).integers(SAMPLES, size=(TRIALS, 3))


def without_support(regions: Array, metres: Array) -> tuple[Array, Plane | None]:
    """Which cells of the labelled regions are not the surface that they rest on, and that surface.

    A region that is flat on the surface, as a sheet of paper is, stays whole.
    """
    inside, measured = regions > 0, metres > 0
    nearness = 1 / np.maximum(metres, np.float32(1e-3))
    beside = cv2.dilate(regions, np.ones((2 * MARGIN + 1,) * 2, np.uint8))
    around = (beside > 0) & measured & (cv2.dilate(regions, np.ones((3, 3), np.uint8)) == 0)
    plane = find_plane(nearness, around)
    if plane is None:
        return inside, None
    height = plane.heights(nearness)
    count = int(regions.max()) + 1

    def share(labels: Array, among: Array, chosen: Array) -> Array:
        part, whole = (
            cv2.calcHist([labels], [0], cells.view(np.uint8), [count], [0, count]) for cells in (among & chosen, among)
        )
        return (part / whole.clip(1)).ravel()

    rests = share(beside, around, np.abs(height) < 1) > LEAST_RESTING
    stands = share(regions, inside & measured, height > 1) > LEAST_STANDING
    if not (rests & stands).any():
        return inside, plane if rests.any() else None
    surface = cv2.medianBlur((np.abs(height) < FOOT).view(np.uint8), 3).view(bool)
    return inside & ~(surface & (rests & stands).take(regions)), plane
