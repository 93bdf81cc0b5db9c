"""Finds, for each place in the reference picture, where another camera sees the same point."""

from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from msn_core.sensors.calibration import Placement
from msn_core.sensors.depth import to_metres
from msn_core.sensors.lens import Lens
from msn_core.sensors.tables import kept_while_used
from msn_core.sensors.view import Array, fill_holes, sample_of

# Parallax is worked out for this distance where there is no depth camera.
ASSUMED_METRES = 2.0
# A point is hidden by one in the same direction that is nearer by more than this factor.
HIDDEN_BEYOND = 1.2
# The distances at which parallax is worked out for what is beyond range, and for what is too near.
_OUT_OF_RANGE = {np.inf: 100.0, -np.inf: 0.25}


class Pair(NamedTuple):
    """A camera and the reference that it is registered onto, with the sizes of their pictures."""

    camera: Placement
    size: tuple[int, int]
    reference: Placement
    reference_size: tuple[int, int]
    colour_size: tuple[int, int]

    @property
    def by_homography(self) -> bool:
        return bool(self.camera.homography or self.reference.homography)

    @property
    def lenses(self) -> tuple[Lens, Lens] | None:
        """The camera's and the reference's lens, if they are what registers it."""
        camera, reference = self.camera.lens, self.reference.lens
        if self.by_homography or not camera or not reference:
            return None
        return None if self.camera.pose == self.reference.pose and camera.sees_as(reference) else (camera, reference)

    @property
    def has_parallax(self) -> bool:
        return self.lenses is not None and bool(_between(self.camera, self.reference)[:3, 3].any())


@lru_cache(maxsize=16)
def _between(source: Placement, target: Placement) -> Array:
    return (np.linalg.inv(target.to_colour()) @ source.to_colour()).astype(np.float32)


@kept_while_used
def fixed_places(pair: Pair, side: int) -> Array | None:
    """side x side x 2 places in the camera's picture, without depth. None if the two already line up."""
    if pair.by_homography:
        to_camera = np.linalg.inv(_to_colour_pixels(pair.camera, pair.size, pair.colour_size))
        matrix = to_camera @ _to_colour_pixels(pair.reference, pair.reference_size, pair.colour_size)
        places = cv2.perspectiveTransform(grid(side)[None], matrix).clip(-9, 9).reshape(side, side, 2)
    elif pair.lenses:
        places = _places_on_wall(pair, side, ASSUMED_METRES)
    else:
        return None
    return None if np.abs(places.reshape(-1, 2) - grid(side)).max() < 1e-3 and not pair.has_parallax else places


def places_at(pair: Pair, metres: Array) -> tuple[Array, Array]:
    """The same, given the depth (0 in holes) on a square grid over the reference.

    Also returns 1 for each cell, or 0 where something nearer hides it from the camera.
    """
    assert pair.lenses
    side, measured = metres.shape[0], (metres > 0).astype(np.float32)
    distance = fill_holes(metres, measured) if measured.any() else np.full_like(metres, ASSUMED_METRES)
    places, metres = _seen_from(pair.reference, pair.camera, distance)
    nearest, cells = _nearest(places, metres, side * 2 // 3)
    visible = metres < HIDDEN_BEYOND * nearest.take(cells)
    return places.reshape(side, side, 2), visible.reshape(side, side).astype(np.float32)


def _seen_from(source: Placement, target: Placement, metres: Array) -> tuple[Array, Array]:
    """Each cell's place in the target's picture and its depth there, given its depth on a grid over the source."""
    assert source.lens and target.lens
    points = cv2.multiply(grid_rays(source.lens, len(metres)).reshape(*metres.shape, 3), cv2.merge([metres] * 3))
    points = cv2.transform(points, _between(source, target)[:3])
    return target.lens.project(points.reshape(-1, 3)), cv2.extractChannel(points, 2).ravel()


def _nearest(places: Array, metres: Array, side: int) -> tuple[Array, Array]:
    """The least distance in each cell of a grid, and each point's cell. An infinite border takes what falls outside."""
    column, row = (places * side + 1).clip(0, side + 1).astype(np.int32).T
    cells, nearest = (row * (side + 2) + column).astype(np.intp), np.full((side + 2,) * 2, np.inf, np.float32)
    np.minimum.at(nearest.ravel(), cells, metres)
    nearest[[0, -1]] = nearest[:, [0, -1]] = np.inf
    return nearest, cells


def depth_on_reference(pair: Pair, depth: Array, side: int) -> Array:
    """Metres along the reference's axis, on a square grid over its picture; 0 where unknown."""
    places = fixed_places(pair, side)
    if places is None:
        return to_metres(cv2.resize(depth, (side, side), interpolation=cv2.INTER_NEAREST_EXACT))
    if not pair.lenses:
        return to_metres(_pick(depth, places))
    dense = side * 3 // 2  # Enough points that a wider lens still fills the grid.
    metres = to_metres(cv2.resize(depth, (dense, dense), interpolation=cv2.INTER_NEAREST_EXACT))
    places, distances = _seen_from(pair.camera, pair.reference, metres)
    distances[metres.ravel() == 0] = np.inf
    return to_metres(_nearest(places, distances, side)[0][1:-1, 1:-1])


def with_infinities(pair: Pair, depth: Array, metres: Array) -> Array:
    """`metres` from `depth_on_reference`, with +inf and -inf in the holes where the camera gave them."""
    if depth.dtype.kind == "f" and np.isinf(sample_of(depth)).any():
        for end, distance in _OUT_OF_RANGE.items():
            seen = _pick(depth, _places_on_wall(pair, len(metres), distance))
            metres = np.where((metres == 0) & (seen == end), seen, metres)
    return metres


@kept_while_used
def _places_on_wall(pair: Pair, side: int, metres: float) -> Array:
    return places_at(pair, np.full((side, side), metres, np.float32))[0]


def _pick(depth: Array, places: Array) -> Array:
    pixels = (places * depth.shape[::-1] - 0.5).clip(-2, 2**14).astype(np.float32)
    return cv2.remap(depth, pixels, None, cv2.INTER_NEAREST)  # type: ignore[call-overload]


def _cell_centres(side: int) -> Array:
    """The centres of a square grid's cells, row by row, as (x, y) fractions of the picture."""
    return np.ascontiguousarray((np.indices((side, side), np.float32)[::-1].reshape(2, -1).T + 0.5) / side)


grid = lru_cache(maxsize=8)(_cell_centres)


@kept_while_used
def grid_rays(lens: Lens, side: int) -> Array:
    return lens.rays(_cell_centres(side))  # A cached grid would outlive the table.


def _to_colour_pixels(camera: Placement, size: tuple[int, int], colour_size: tuple[int, int]) -> Array:
    """From fractions of a camera's picture. One with no homography is taken to line up with colour."""
    width, height = size if camera.homography else colour_size
    to_pixels = np.array([[width, 0, -0.5], [0, height, -0.5], [0, 0, 1]])
    return np.reshape(camera.homography, (3, 3)) @ to_pixels if camera.homography else to_pixels
