"""What an engine does, and a scene to try one on."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

import cv2
import numpy as np

from msn_core.sensors.view import Array, View


class Engine(Protocol):
    """Runs the network's two halves, for one thread at a time. No call depends on an earlier one."""

    description: str

    def encode(self, cameras: Sequence[str], view_of: Callable[[str], View]) -> list[Any]:
        """Each camera's features, for `decode` only. They are the caller's, and last as long as it keeps them.

        `view_of` prepares a picture, and is called once for each camera, in any order. The work may still be
        under way when this returns.
        """

    def decode(self, features: Sequence[Any]) -> Array:
        """Fuse features of different cameras into float32 probabilities, `config.size` on a side."""


def run(engine: Engine, views: Mapping[str, View], cameras: Sequence[str] = ()) -> Array:
    """Both halves, for some of the views or all."""
    return engine.decode(engine.encode(cameras or list(views), views.__getitem__))


def trial_views(sizes: Mapping[str, int]) -> dict[str, View]:
    """A disc on noise for each camera, to compare engines on. The last camera misses a strip of it."""
    views = {}
    for number, (modality, side) in enumerate(sizes.items(), 1):
        pixels = np.random.default_rng(0).integers(40, 80, (side, side, 3), np.uint8)
        cv2.circle(pixels, (side // 2, side // 2), side // 4, (230, 200, 120), -1)
        coverage = (np.indices((side, side))[1] > side // 8).astype(np.float32)
        views[modality] = View(pixels, coverage if number == len(sizes) else None)
    return views
