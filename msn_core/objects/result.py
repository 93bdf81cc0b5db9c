"""What a stream gives for one moment."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from msn_core.modalities import Subset
from msn_core.objects.find import SalientObject, find_objects
from msn_core.objects.overlay import draw_overlay, overlay_size
from msn_core.sensors.rig import Rig
from msn_core.sensors.view import Array


@dataclass(frozen=True)
class Options:
    """What counts as an object.

    Attributes:
        threshold: The probability above which a pixel belongs to one.
        min_area: The least share of the picture that one covers.
    """

    threshold: float = 0.5
    min_area: float = 0.001


@dataclass(frozen=True, eq=False)
class Result:
    """A saliency map. What follows from it is worked out only when asked for.

    Attributes:
        grid: Probabilities on the network's own square grid, which spans the reference picture.
        cameras: Those that it was made from.
        encoded: Those of them that had a new frame.
    """

    rig: Rig
    grid: Array
    options: Options
    stamp: float | None
    cameras: Subset
    encoded: Subset
    inference_ms: float

    @cached_property
    def saliency(self) -> Array:
        """float32 probabilities, at the reference picture's size."""
        return cv2.resize(self.grid, self.rig.size)

    @property
    def mask(self) -> Array:
        return to_mask(self.grid, self.rig.size)

    @cached_property
    def objects(self) -> list[SalientObject]:
        """The most salient first."""
        lens = self.rig.lens
        return find_objects(
            self.grid,
            self.rig.size,
            threshold=self.options.threshold,
            min_area=self.options.min_area,
            metres=self.rig.depth(len(self.grid)) if lens else None,
            lens=lens,
        )

    @cached_property
    def instances(self) -> Array:
        """Each pixel's object id as uint16, or 0, at the reference picture's size."""
        ids = np.zeros(self.grid.shape, np.uint16)
        for found in self.objects:
            ids[found.cells] = found.id
        # Grown by a cell, so that outlines follow the saliency and not the grid's steps.
        ids = np.where(ids, ids, cv2.dilate(ids, np.ones((3, 3), np.uint8)))
        inside = self.saliency > self.options.threshold
        return cv2.resize(ids, self.rig.size, interpolation=cv2.INTER_NEAREST_EXACT) * inside

    def overlay(self, longest: int = 640, note: str = "") -> Array:
        """An RGB picture for people, with sides of at most `longest`. Its caption is the cameras and `note`."""
        size, caption = overlay_size(self.rig.size, longest), f"{','.join(self.cameras)}  {note}".strip()
        return draw_overlay(self.rig, self.grid, self.objects, size, threshold=self.options.threshold, caption=caption)


def to_mask(saliency: Array, size: tuple[int, int]) -> Array:
    """255 x probability as bytes, `size` being (width, height). Rounding first makes the resize cheaper."""
    return cv2.resize(cv2.convertScaleAbs(saliency, alpha=255), size)
