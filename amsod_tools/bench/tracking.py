"""What steadying, splitting and tracking cost as objects and frames grow in number.

The scenes and their maps are drawn, so that the number of objects is known and the network's time is left out.
"""

import math
import time
from collections.abc import Iterator
from itertools import product

import cv2
import numpy as np
import psutil

from amsod_tools.bench.timing import Row
from msn_core import Lens, Placement
from msn_core.objects.history import History
from msn_core.objects.options import Options
from msn_core.objects.scene import GRID, Scene
from msn_core.sensors.rig import Rig
from msn_core.sensors.view import Array, shrink

SIZE, LOOP = (640, 480), 20
CALIBRATION = {"rgb": Placement(Lens(*SIZE, 585, 585, 320, 240))}


def added_time(frames: int) -> Iterator[Row]:
    for depth, (count, length) in product((False, True), ((3, frames), (30, frames), (3, 10 * frames))):
        loop, history, times = [_drawn(count, number, depth) for number in range(LOOP)], History(), []
        for number in range(length):
            if number == min(LOOP, length // 2):
                settled = psutil.Process().memory_info().rss
            rig, picture, saliency = loop[number % LOOP]
            start, scene = time.perf_counter(), Scene(rig, (0, 0, *SIZE), picture, number / 30)
            advance = history.advance(saliency, scene, history.step(scene), Options())
            middle = time.perf_counter()
            found = advance.find().objects
            times.append((middle - start, time.perf_counter() - start))
        mask, objects = np.median(times, 0) * 1000
        yield {
            "cameras": ",".join(rig.pictures),
            "objects": len(found),
            "frames": length,
            "ms until the mask": round(mask, 2),
            "ms until the objects": round(objects, 2),
            "MB gained": round((psutil.Process().memory_info().rss - settled) / 2**20, 1),
        }


def _drawn(count: int, number: int, with_depth: bool) -> tuple[Rig, Array, Array]:
    """Balls that sway over a mottled table."""
    rgb = cv2.resize(np.random.default_rng(0).integers(90, 160, (30, 40, 3), np.uint8), SIZE)
    rows, columns = np.indices(SIZE[::-1], np.float32)
    depth, inside = 1 / (0.6 + rows / 900), np.zeros(SIZE[::-1], np.float32)
    for ball in range(count):
        x, y = 80 + ball % 6 * 95 + 10 * math.sin(2 * math.pi * number / LOOP), 50 + (ball // 6 + ball) % 5 * 95
        bulge = np.sqrt((35**2 - (columns - x) ** 2 - (rows - y) ** 2).clip(0))
        rgb[bulge > 0], inside[bulge > 0] = (220, 60, 40), 1
        depth = np.where(bulge > 0, depth[y, 0] * (0.94 - bulge / 585), depth)
    pictures = {"rgb": rgb} | ({"depth": (depth * 1000).astype(np.uint16)} if with_depth else {})
    return Rig(pictures, CALIBRATION), shrink(rgb, GRID), shrink(inside, GRID)
