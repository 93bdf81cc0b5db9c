"""The demo's animation: scenes in which colour fails, shown with and without a second camera."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

from amsod_tools.rehearsal.balls import ball_clip
from amsod_tools.rehearsal.scene import FOCAL_PIXELS, SIZES, WINDOW, clip
from msn_core import Lens, Placement, Predictor
from msn_core.sensors.prepare import prepare
from msn_core.sensors.view import Array

PANEL, INSET, BAR = (360, 270), (80, 60), 22
FRAMES, PERIOD = 48, 0.075  # Of each scene, and in seconds.
# Every frame goes through the model, but only one in so many is shown, to keep the file small.
SHOW_EVERY = 2
# The palette's own greys are too few for smoke.
COLOURS, GREYS = 191, np.arange(0, 256, 4)


def write_animation(predictor: Predictor, path: Path) -> None:
    frames = [
        *_side_by_side(predictor, _smoke(), "thermal", "The smoke and the thermal picture are simulated."),
        *_side_by_side(predictor, _lights_out(), "depth", "The darkness and the balls are simulated."),
    ]
    # With one palette and no dithering, the file need only hold the pixels that change.
    palette = Image.fromarray(np.vstack(frames[::4])).quantize(COLOURS)
    palette.putpalette([*(palette.getpalette() or ())[: 3 * COLOURS], *np.repeat(GREYS, 3).tolist()])
    first, *rest = (Image.fromarray(frame).quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    first.save(path, "GIF", save_all=True, append_images=rest, duration=1000 * PERIOD * SHOW_EVERY, loop=0)


def _onset() -> Array:
    """How far the trouble has come in each frame, from 0 to 1."""
    return np.interp(np.linspace(0, 1, FRAMES), (0.15, 0.6), (0, 1))


def _smoke() -> Iterator[dict[str, Array]]:
    """It drifts in from the left. A thermal camera sees through it."""
    still = {name: pictures[0] for name, pictures in clip(1).items()}
    width, height = SIZES["rgb"]
    noise = np.random.default_rng(0).normal(size=(6, 12)).astype(np.float32)
    billows = cv2.resize(noise, (width * 3 // 2, height), interpolation=cv2.INTER_CUBIC)
    for onset in _onset():
        billow = billows[:, round((1 - onset) * width / 2) :][:, :width, None]
        density = (3.4 * onset - 0.6 - 1.5 * np.linspace(0, 1, width)[:, None] + 0.2 * billow).clip(0, 1)
        rgb = still["rgb"] + density * (185 + 7 * billow - still["rgb"])
        yield {"rgb": rgb.round().astype(np.uint8), "thermal": still["thermal"]}


def _lights_out() -> Iterator[dict[str, Array]]:
    balls = ball_clip(FRAMES)
    for onset, rgb, depth in zip(_onset(), balls["rgb"], balls["depth"], strict=True):
        yield {"rgb": cv2.convertScaleAbs(rgb, alpha=(1 - onset) ** 2), "depth": depth}


def _side_by_side(predictor: Predictor, scenes: Iterator[dict[str, Any]], second: str, note: str) -> list[Array]:
    (width, height), focal = SIZES["rgb"], FOCAL_PIXELS * SIZES["rgb"][0] / WINDOW[0]
    calibration = {"rgb": Placement(Lens(width, height, focal, focal, width / 2, height / 2))}
    alone, both, frames = predictor.stream(calibration), predictor.stream(calibration), []
    for number, pictures in enumerate(scenes):
        left = alone(rgb=pictures["rgb"], stamp=number * PERIOD).overlay(max(PANEL))
        right = both(**pictures, stamp=number * PERIOD).overlay(max(PANEL))
        seen = prepare(second, pictures[second], 224).pixels[..., :1]
        right[: INSET[1], -INSET[0] :] = cv2.resize(seen, INSET, interpolation=cv2.INTER_AREA)[..., None]
        left = np.vstack([_bar("Colour alone", PANEL[0], 0.5), left])
        right = np.vstack([_bar(f"Colour and {second}", PANEL[0], 0.5), right])
        pair = np.hstack([left, np.full_like(left[:, :4], 255), right])
        frames.append(np.vstack([pair, _bar(note, pair.shape[1], 0.42)]))
    return frames[::SHOW_EVERY]


def _bar(text: str, width: int, scale: float) -> Array:
    bar = np.full((BAR, width, 3), 255, np.uint8)
    return cv2.putText(bar, text, (4, BAR - 7), cv2.FONT_HERSHEY_SIMPLEX, scale, (0, 0, 0), 1, cv2.LINE_AA)
