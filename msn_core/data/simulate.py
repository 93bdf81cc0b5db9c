"""Made-up depth and thermal pictures for scenes that have only colour and a mask.

A simulation that simply drew the mask would teach the network to copy bright shapes. So both are built
from regions of the colour picture, add shapes that are not salient, and often give the object little
contrast. They return what a sensor would, and go through the same preparation.
"""

import cv2
import numpy as np
from numpy.random import Generator

from msn_core.sensors.view import Array, shrink


def simulate_depth(rgb: Array, mask: Array, side: int, rng: Generator, *, evident: bool = False) -> Array:
    """Metres: a floor that runs to a wall, with the object and some clutter on it. `evident` sets it well apart."""
    rgb, inside = shrink(rgb, side), shrink(mask, side) > 127
    y, x = np.indices((side, side), np.float32) / side
    horizon = rng.uniform(-0.6, 0.8)
    floor = np.maximum(y - horizon + rng.normal(0, 0.08) * (x - 0.5), 0) * rng.uniform(0.2, 1.2)
    ground = floor + abs(rng.normal(0, 0.15)) * (x if rng.random() < 0.5 else 1 - x)
    nearness = ground + _regions(rgb, rng) * rng.uniform(0, 0.3) + smooth_noise(side, 4, rng) * rng.uniform(0, 0.05)
    for shape in (*(_clutter(side, rng) for _ in range(rng.integers(0, 4))), inside):
        if not shape.any():
            continue
        bulge = np.sqrt(cv2.distanceTransform(shape.astype(np.uint8), cv2.DIST_L2, 3).clip(max=side) / side)
        foot = float(np.quantile(ground[shape], rng.uniform(0.7, 1)))
        surface = foot + rng.exponential(0.15 if shape is inside else 0.06) + bulge * rng.uniform(0, 0.5)
        surface += 0.1 * (evident and shape is inside)
        surface += rng.normal(0, 0.2) * (x - x[shape].mean()) + _shading(rgb, rng) * rng.uniform(0, 0.1)
        nearness = np.where(shape, np.maximum(surface, ground), nearness)
    nearness = _roughen(nearness.astype(np.float32), rng)
    return 1 / (nearness - nearness.min() + np.float32(rng.uniform(0.1, 1.5)))


def simulate_thermal(rgb: Array, mask: Array, side: int, rng: Generator, *, evident: bool = False) -> Array:
    """Kelvin: materials at their own temperatures, and an object that is hotter, colder or, unless `evident`, alike."""
    rgb, inside = shrink(rgb, side), shrink(mask, side).astype(np.float32) / 255
    surround = _shading(rgb, rng) + _regions(rgb, rng) * rng.uniform(0, 0.6)
    surround += smooth_noise(side, 3, rng) * rng.uniform(0, 0.25)
    for _ in range(rng.integers(0, 3)):
        spot = cv2.GaussianBlur(_clutter(side, rng).astype(np.float32), (0, 0), rng.uniform(0.5, 4))
        surround += spot * rng.normal(0.2, 0.4)
    contrast = rng.choice([1.0, -0.7, 0.0], p=[0.62, 0.2, 0.18]) * rng.uniform(0.2, 1.6)
    contrast = np.copysign(max(abs(contrast), 0.7), contrast) if evident else contrast
    own = _shading(rgb, rng) * rng.uniform(0.3, 1.2) + smooth_noise(side, 6, rng) * rng.uniform(0, 0.2)
    heat = surround + contrast * inside
    if contrast:
        heat += inside * rng.uniform(0.3, 1) * (own + surround.mean() - surround)
    return (295 + 5 * _roughen(heat.astype(np.float32), rng, wobble=0.4)).astype(np.float32)


def lone_shape(side: int, rng: Generator) -> tuple[dict[str, Array], Array]:
    """A slab or a lump before a bare wall, as each camera sees it, and its mask.

    Beside a real object such shapes are clutter. Without scenes like this, the network learns to ignore every box.
    """
    inside = _slab_or_lump(side, rng.uniform(0.15, 0.85, 2), rng.uniform(0.1, 0.5, 2), rng)
    wall = 1 + 0.03 * rng.random() * smooth_noise(side, 2, rng)
    behind = rng.uniform(0, 230, 3)
    colours = np.where(inside[..., None], (behind + rng.uniform(60, 170, 3)) % 230, behind * wall[..., None])
    return {
        "rgb": colours.clip(0, 255).astype(np.uint8),
        "depth": (np.where(inside, rng.uniform(0.3, 0.85), wall) * rng.uniform(1, 5)).astype(np.float32),
        "thermal": (293 + 2 * wall + inside * rng.choice([1, 1, -1]) * rng.uniform(2, 15)).astype(np.float32),
    }, inside.astype(np.uint8) * 255


def smooth_noise(side: int, cells: int, rng: Generator) -> Array:
    return cv2.resize(rng.standard_normal((cells, cells), np.float32), (side, side), interpolation=cv2.INTER_CUBIC)


def _shading(rgb: Array, rng: Generator) -> Array:
    """The picture's detail, under a random mix of its channels and a random tone curve."""
    grey = cv2.transform(rgb, rng.dirichlet(np.ones(3))[None])
    curve = np.interp(np.arange(256), np.linspace(0, 255, 4), rng.uniform(-0.5, 0.5, 4)).astype(np.float32)
    return cv2.LUT(grey, curve)


def _regions(rgb: Array, rng: Generator) -> Array:
    """Patches of like colour at random levels: edges that are real, but not the object's."""
    grey = cv2.medianBlur(cv2.transform(rgb, rng.dirichlet(np.ones(3))[None]), 5)
    bands = np.searchsorted(np.sort(rng.uniform(0, 255, 4)), np.arange(256))
    return cv2.LUT(cv2.blur(grey, (5, 5)), rng.uniform(-0.5, 0.5, 5).astype(np.float32)[bands])


def _clutter(side: int, rng: Generator) -> Array:
    """A post, a slab or a lump, away from the middle."""
    centre = np.array([rng.beta(0.3, 0.3), rng.random()])
    return _slab_or_lump(side, centre, rng.uniform((0.03, 0.05), (0.35, 1.0)), rng)


def _slab_or_lump(side: int, centre: Array, size: Array, rng: Generator) -> Array:
    """`centre` and `size` are shares of the side."""
    canvas = np.zeros((side, side), np.uint8)
    box = ((side * centre).tolist(), (side * size).tolist(), rng.choice([0, 90]) + rng.normal(0, 10))
    if rng.random() < 0.3:
        cv2.ellipse(canvas, box, (1,), -1)
    else:
        cv2.fillConvexPoly(canvas, cv2.boxPoints(box).astype(np.int32), (1,))
    return canvas > 0


def _roughen(picture: Array, rng: Generator, wobble: float = 1.0) -> Array:
    """Ragged edges and blur, as real sensors have."""
    side = picture.shape[0]
    y, x = np.indices((side, side), np.float32)
    amount = np.float32(rng.uniform(0, 0.009) * side * wobble)
    cells = int(rng.integers(6, 30))
    x += amount * smooth_noise(side, cells, rng)
    y += amount * smooth_noise(side, cells, rng)
    picture = cv2.remap(picture, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.3, 1.1))
