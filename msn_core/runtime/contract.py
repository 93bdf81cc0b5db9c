"""What an engine does, and a scene to try one on."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import cv2
import numpy as np

from msn_core.sensors.view import Array, View


class Engine(Protocol):
    description: str

    def encode(self, modality: str, view: View, *, more: bool = False) -> Any:
        """One camera's features, for `decode` only. They last until that modality is encoded again.

        `more` says that another camera comes next, so this one may be left running beside it.
        """

    def decode(self, features: Sequence[Any]) -> Array:
        """Fuse features of different cameras into float32 probabilities, `config.size` on a side."""


def trial_views(sizes: Mapping[str, int]) -> dict[str, View]:
    """A disc on noise for each camera, to compare engines on. The last camera misses a strip of it."""
    views = {}
    for number, (modality, side) in enumerate(sizes.items(), 1):
        pixels = np.random.default_rng(0).integers(40, 80, (side, side, 3), np.uint8)
        cv2.circle(pixels, (side // 2, side // 2), side // 4, (230, 200, 120), -1)
        coverage = (np.indices((side, side))[1] > side // 8).astype(np.float32)
        views[modality] = View(pixels, coverage if number == len(sizes) else None)
    return views
