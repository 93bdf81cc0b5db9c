"""Drawn ground with nothing on it. Photographs always hold an object, so a network would find one in gravel too."""

import cv2
import numpy as np
from numpy.random import Generator

from msn_core.data.simulate import smooth_noise
from msn_core.modalities import Kind
from msn_core.sensors.view import Array


def bare_ground(kind: Kind, side: int, rng: Generator, rgb: Array | None = None) -> Array:
    """Textured ground as a camera of this kind sees it. `rgb` is its colour picture, if that is drawn already."""
    rgb = texture(side, rng) if rgb is None else cv2.resize(rgb, (side, side))
    if kind not in ("depth", "thermal"):
        return rgb
    relief = cv2.GaussianBlur(rgb.mean(2, dtype=np.float32) / 255, (0, 0), rng.uniform(0.4, 2))
    if kind == "thermal":
        return (
            295 + np.float32(rng.uniform(-4, 4)) * relief + np.float32(0.3 * rng.random()) * smooth_noise(side, 3, rng)
        )
    y, x = np.indices((side, side), np.float32) / side
    slope = rng.uniform(0, 2) * y + rng.normal(0, 0.15) * x + rng.uniform(0, 0.08) * relief
    return (1 / (slope - slope.min() + rng.uniform(0.2, 1))).astype(np.float32)


def texture(side: int, rng: Generator) -> Array:
    """Stones, blades, mottles or tiles, seen from above or at a slant."""
    size = 256
    grey = (_stones, _stones, _blades, _mottles, _mottles, _tiles)[rng.integers(6)](size, rng)
    grey = (grey - grey.mean()) / (grey.std() + 1e-6) + rng.uniform(0, 0.5) * _mottles(size, rng)
    base = rng.uniform(50, 190) * (1 + rng.choice([0, 0.1, 0.3]) * rng.standard_normal(3))
    tint = rng.normal(0, 6, 3) * smooth_noise(size, int(rng.integers(4, 60)), rng)[..., None]
    rgb = (base * (1 + rng.uniform(0.1, 0.45) * grey[..., None]) + tint).clip(0, 255).astype(np.uint8)
    return tiled(rgb, side, rng.uniform(0.6, 1.5), rng)


def tiled(patch: Array, side: int, repeats: float, rng: Generator) -> Array:
    """A patch laid side by side about `repeats` times across a picture, turned, and perhaps seen at a slant."""
    y, x = np.indices((side, side), np.float32) / side - 0.5
    distance, angle = 1 / (1 + rng.choice([0, rng.uniform(0, 1)]) * y), rng.choice([0, rng.uniform(0, np.pi)])
    x, y = (axis * distance + 0.02 * smooth_noise(side, 5, rng) * rng.random() for axis in (x, y))
    across = ((x * np.cos(angle) - y * np.sin(angle)) * repeats + 0.5) * patch.shape[1]
    down = ((x * np.sin(angle) + y * np.cos(angle)) * repeats + 0.5) * patch.shape[0]
    return cv2.remap(
        patch, across.astype(np.float32), down.astype(np.float32), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT
    )


def _mottles(size: int, rng: Generator) -> Array:
    cells, falling = int(np.exp(rng.uniform(2, 4))), rng.uniform(0.4, 1.1)
    noise = np.sum([falling**octave * smooth_noise(size, min(size, cells << octave), rng) for octave in range(4)], 0)
    noise = noise / noise.std()
    return np.tanh(noise * rng.uniform(1, 4)) if rng.random() < 0.4 else noise


def _stones(size: int, rng: Generator) -> Array:
    canvas, radius = np.zeros((size, size), np.float32), np.exp(rng.uniform(1, 2.8))
    count, shadow = min(1500, int(rng.uniform(0.5, 1.2) * (size / radius) ** 2)), rng.uniform(0, 0.5)
    places, axes = (
        rng.integers(size, size=(count, 2)).tolist(),
        (radius * rng.uniform(0.4, 1.2, (count, 2))).astype(int),
    )
    for (x, y), (a, b), (angle, shade) in zip(places, axes.tolist(), rng.random((count, 2)).tolist(), strict=True):
        cv2.ellipse(canvas, (x + 1, y + 2), (a + 1, b + 1), 180 * angle, 0, 360, (shadow * shade,), -1)
        cv2.ellipse(canvas, (x, y), (a, b), 180 * angle, 0, 360, (0.4 + 0.6 * shade,), -1)
    return cv2.GaussianBlur(canvas, (0, 0), 0.7)


def _blades(size: int, rng: Generator) -> Array:
    canvas, count, width = np.zeros((size, size), np.float32), 1500, int(rng.integers(1, 4))
    starts, angles = (
        rng.integers(size, size=(count, 2)),
        rng.normal(rng.uniform(0, np.pi), rng.uniform(0.05, 1.5), count),
    )
    ends = (starts + rng.uniform(8, 50) * np.column_stack([np.cos(angles), np.sin(angles)])).astype(int)
    for start, end, shade in zip(starts.tolist(), ends.tolist(), rng.random(count).tolist(), strict=True):
        cv2.line(canvas, start, end, (shade,), width)
    return cv2.GaussianBlur(canvas, (0, 0), 0.6)


def _tiles(size: int, rng: Generator) -> Array:
    height = int(rng.integers(8, 50))
    width, joint = int(height * rng.choice([1, 2, 3, 8])), rng.integers(1, 4)
    y, x = np.indices((size, size))
    x = x + (y // height % 2) * rng.choice([0, width // 2])
    shades = rng.normal(0, rng.uniform(0, 0.4), (size, size))[y // height, x // width]
    return np.where((y % height < joint) | (x % width < joint), rng.choice([-1, 1]), shades).astype(np.float32)
