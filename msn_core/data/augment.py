"""The everyday flaws of each kind of camera."""

import cv2
import numpy as np
from numpy.random import Generator

from msn_core.data.simulate import smooth_noise
from msn_core.data.textures import bare_ground, texture
from msn_core.modalities import Kind
from msn_core.sensors.depth import to_metres
from msn_core.sensors.view import Array, View, shrink, warp


def add_flaws(kind: Kind, picture: Array, mask: Array, rng: Generator) -> Array:
    if kind == "depth":
        return _flaw_depth(picture, mask, rng)
    return _flaw_thermal(picture, rng) if kind == "thermal" else _flaw_colour(picture, rng)


def misregister(view: View, rng: Generator) -> View:
    """Shift a second camera a little; at times, let it see only part of the scene."""
    side = view.pixels.shape[0]
    shift = rng.normal(0, side * rng.choice([0.006, 0.015]), 2)
    positions = np.indices((side, side), np.float32)[::-1].transpose(1, 2, 0) + shift
    if rng.random() < 0.6:
        return warp(view, positions.astype(np.float32))
    left, top, right, bottom = (rng.uniform(0, 0.3, 4) * side).astype(int)
    seen = np.zeros((side, side), np.float32)
    seen[top : side - bottom, left : side - right] = 1
    clamped = positions.clip((left, top), (side - 1 - right, side - 1 - bottom)).astype(np.float32)
    pixels, coverage = warp(view, clamped)
    return View(pixels, seen if coverage is None else seen * coverage)


def ruin(kind: Kind, picture: Array, rng: Generator) -> Array:
    """Make a camera nearly useless: dark, blown out, blurred mostly holes, or sending nonsense."""
    if rng.random() < 0.3:
        return nonsense(kind, picture.shape[0], rng)
    side, odds = picture.shape[0], rng.random()
    if odds < 0.2:
        return cv2.resize(shrink(picture, int(rng.integers(4, 14))), (side, side), interpolation=cv2.INTER_LINEAR)
    if kind == "depth" and picture.dtype != np.uint8:
        return np.where(smooth_noise(side, 8, rng) > rng.uniform(0.5, 2), picture, 0)
    if kind in ("depth", "thermal"):
        return blank(kind, side, rng)
    gain = rng.uniform(5, 20) if odds < 0.35 else rng.uniform(0, 0.08)
    return _noisy_bytes(picture.astype(np.float32) * gain + rng.uniform(0, 8), rng.uniform(0, 12), rng)


def nonsense(kind: Kind, side: int, rng: Generator) -> Array:
    """What a broken camera, cable or driver sends: noise in pixels, blocks or stripes, or a meaningless pattern."""
    if rng.random() < 0.25:
        return bare_ground(kind, side, rng)
    cells = int(np.exp(rng.uniform(np.log(10), np.log(2 * side))))
    shape = [(cells, cells), (cells, cells), (cells, 1), (1, cells)][rng.integers(4)]
    noise: Array = rng.random((*shape, 3), np.float32)
    noise = cv2.resize(noise, (side, side), interpolation=int(rng.choice([cv2.INTER_NEAREST, cv2.INTER_LINEAR])))
    if kind in ("depth", "thermal"):
        return 0.3 + noise[..., 0] * np.float32(rng.uniform(1, 30))
    return (255 * noise).astype(np.uint8)


def obscure(rgb: Array, mask: Array, rng: Generator) -> Array:
    """Glare, shadow, smoke or foliage over a part of the picture that takes in some of an object."""
    side = rgb.shape[0]
    places = np.argwhere(shrink(mask, 32) > 127)
    centre = (places[rng.integers(len(places))] + rng.normal(0.5, 1, 2)) / 32 if len(places) else rng.random(2)
    y, x = np.indices((side, side), np.float32) / side
    distance = np.hypot((y - centre[0]) / rng.uniform(0.1, 0.4), (x - centre[1]) / rng.uniform(0.1, 0.4))
    cover = ((1 + 0.15 * smooth_noise(side, 6, rng) - distance) * rng.uniform(3, 15)).clip(0, 1)[..., None]
    veils = (255, rng.uniform(0, 30), rgb.mean((0, 1)), cv2.blur(rgb[::-1, ::-1], (side // 4,) * 2))
    veil = texture(side, rng) if rng.random() < 0.3 else veils[rng.integers(len(veils))]
    return (rgb * (1 - cover) + veil * cover).astype(np.uint8)


def blank(kind: Kind, side: int, rng: Generator) -> Array:
    """A scene with nothing in it: a wall, a lens cap or noise."""
    wall = smooth_noise(side, 2, rng) * rng.choice([0, rng.random()])
    grain = rng.standard_normal((side, side), np.float32) * rng.choice([0, rng.random()], p=[0.2, 0.8])
    odds = rng.random()
    if kind == "thermal":
        return (295 + 0.3 * wall + 0.2 * grain).astype(np.float32)
    if kind == "depth":
        if odds < 0.25:
            return rng.uniform(0.3, 6, (side, side)).astype(np.float32) * (odds < 0.18)
        return (2 + rng.choice([0.05, 0.4]) * wall + 0.03 * grain).astype(np.float32)
    if odds < 0.2:
        noise = rng.integers(0, 256, (2 * side, 2 * side, 3), np.uint8)
        return cv2.resize(noise[: rng.integers(side // 2, 2 * side)], (side, side))
    colour = rng.uniform(0, 12) if odds < 0.45 else rng.uniform(20, 255) * rng.uniform(0.6, 1, 3)
    return _noisy_bytes(colour * (1 + 0.1 * wall[..., None]) * np.ones(3), rng.uniform(0, 10), rng)


def _noisy_bytes(values: Array, sigma: float, rng: Generator) -> Array:
    return (values + sigma * rng.standard_normal(values.shape, np.float32)).clip(0, 255).astype(np.uint8)


def _flaw_colour(rgb: Array, rng: Generator) -> Array:
    if rng.random() < 0.25:
        return rgb
    saturation = 0.0 if rng.random() < 0.06 else rng.uniform(0.6, 1.4)
    mix = saturation * np.eye(3) + (1 - saturation) / 3
    rgb = cv2.transform(rgb, mix * rng.uniform(0.92, 1.08, (3, 1)))
    curve = 255 * np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.2)) * rng.uniform(0.65, 1.25) + rng.normal(0, 8)
    rgb = cv2.LUT(rgb, curve.clip(0, 255).astype(np.uint8))
    if rng.random() < 0.08:
        rgb = cv2.GaussianBlur(rgb, (0, 0), rng.uniform(0.5, 1.5))
    return _noisy_bytes(rgb, rng.uniform(2, 10), rng) if rng.random() < 0.08 else rgb


def _flaw_depth(depth: Array, mask: Array, rng: Generator) -> Array:
    if depth.dtype == np.uint8:
        return depth
    side, metres, odds = depth.shape[0], to_metres(depth), rng.random()
    valid = metres > 0
    if odds < 0.2 and valid.any():
        # As the benchmarks store it: 8 bits, linear in distance (near = dark) or in its inverse (near = bright).
        stored = np.where(valid, metres, metres.max()) ** rng.choice([-1.0, 1.0])
        return cv2.normalize(stored, stored, 0, 255, cv2.NORM_MINMAX).astype(np.uint8)
    if odds < 0.32 and (inside := metres[valid & (shrink(mask, side) > 127)]).size:
        reach = np.quantile(inside, 0.98) * rng.uniform(1, 1.15)  # The camera's range ends behind the object.
        return np.where(metres > reach, np.float32(rng.choice([0, np.inf])), metres)
    if odds < 0.39:  # Scattered points, or a lidar's lines.
        lines = np.arange(side)[:, None] % rng.integers(2, side // 24 + 3) == 0
        return metres * (rng.random((side, side)) < rng.uniform(0.03, 0.3) if rng.random() < 0.5 else lines)
    metres *= 1 + rng.choice([0, 0, 0.001, 0.005]) * rng.standard_normal((side, side), np.float32)
    if rng.random() < 0.3:
        metres *= smooth_noise(side, int(rng.integers(5, 40)), rng) < rng.uniform(0.6, 2)
    if rng.random() < 0.3:  # The shadow beside each near edge.
        metres *= metres < np.roll(metres, rng.choice([-3, -2, 2, 3]), 1) * 1.15 + 1e3 * ~valid
    return metres * (rng.random((side, side)) > 0.3) if rng.random() < 0.1 else metres


def _flaw_thermal(thermal: Array, rng: Generator) -> Array:
    if thermal.ndim == 3:
        return thermal
    side = thermal.shape[0]
    heat: Array = thermal.astype(np.float32) - float(thermal.min())
    heat = (heat / max(float(heat.max()), 1e-6)) ** np.float32(np.exp(rng.normal(0, 0.25)))
    if rng.random() < 0.2:
        heat = cv2.resize(shrink(heat, int(rng.integers(side // 3, side))), (side, side))
    if rng.random() < 0.5:
        heat += rng.uniform(0, 0.025) * rng.standard_normal((side, side), np.float32)
        heat += rng.uniform(0, 0.01) * rng.standard_normal((1, side), np.float32)
    return -heat if rng.random() < 0.12 else heat  # Black-hot.
