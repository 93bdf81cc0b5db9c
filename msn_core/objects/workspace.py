"""Where objects are looked for, and which of them count."""

import math
from dataclasses import dataclass

import numpy as np

from msn_core.errors import InputError
from msn_core.objects.salient import SalientObject


@dataclass(frozen=True)
class Workspace:
    """Every part is optional, and 0 is no limit.

    Attributes:
        crop: Left, top, width and height, as fractions of the reference picture. The network sees only this.
        min_depth, max_depth: Of an object's position, in metres along the camera's axis.
        min_size, max_size: Of the longest side of an object's box, in metres.
    """

    crop: tuple[float, ...] = ()
    min_depth: float = 0.0
    max_depth: float = 0.0
    min_size: float = 0.0
    max_size: float = 0.0

    def __post_init__(self) -> None:
        crop = tuple(map(float, np.ravel(self.crop)))
        object.__setattr__(self, "crop", crop)
        if crop and not (len(crop) == 4 and all(_fits(crop[axis], crop[axis + 2]) for axis in (0, 1))):
            raise InputError(
                "workspace.crop is left, top, width and height as fractions of the picture, and lies within it, "
                f"as [0.25, 0.5, 0.5, 0.5] does; not {list(crop)}"
            )
        for what, least, most in (("depth", self.min_depth, self.max_depth), ("size", self.min_size, self.max_size)):
            if not 0 <= least < (most or math.inf):
                raise InputError(f"workspace.min_{what} ({least:g}) must be from 0 to below max_{what} ({most:g})")

    @property
    def needs_depth(self) -> bool:
        return any((self.min_depth, self.max_depth, self.min_size, self.max_size))

    def holds(self, found: SalientObject) -> bool:
        """An object that could not be measured is outside any limit."""
        if found.distance is None:
            return not self.needs_depth
        if not self.min_depth <= found.distance <= (self.max_depth or math.inf):
            return False
        return not (self.min_size or self.max_size) or self.min_size <= max(found.size or ()) <= (
            self.max_size or math.inf
        )


def _fits(start: float, length: float) -> bool:
    return start >= 0 and length > 0 and start + length <= 1 + 1e-6
