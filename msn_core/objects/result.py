"""What a stream gives for one moment."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import cv2
import numpy as np

from msn_core.modalities import Subset
from msn_core.objects.crop import Size, cells_of, window_of
from msn_core.objects.find import Found
from msn_core.objects.options import Options
from msn_core.objects.overlay import draw_overlay, overlay_size
from msn_core.objects.salient import SalientObject
from msn_core.objects.scene import Scene
from msn_core.sensors.rig import Rig
from msn_core.sensors.view import Array


@dataclass(frozen=True, eq=False)
class Result:
    """A saliency map. What follows from it is worked out only when asked for.

    Attributes:
        grid: Probabilities on the network's own square grid, which spans the reference picture or its crop.
        raw: The same before they were steadied.
        cameras: Those that it was made from.
        encoded: Those of them that had a new frame.
    """

    rig: Rig
    scene: Scene
    grid: Array
    raw: Array
    options: Options
    cameras: Subset
    encoded: Subset
    inference_ms: float
    _find: Callable[[], Found]

    @property
    def stamp(self) -> float | None:
        return self.scene.stamp

    @cached_property
    def saliency(self) -> Array:
        """float32 probabilities, at the reference picture's size."""
        return self._at(self.rig.size, partial(cv2.resize, self.grid))

    @property
    def mask(self) -> Array:
        return self._at(self.rig.size, partial(to_mask, self.grid))

    @property
    def seen(self) -> list[SalientObject]:
        """The objects, oldest first, in the reference's optical frame."""
        return self._found.objects

    @cached_property
    def objects(self) -> list[SalientObject]:
        """The same in the fixed frame, if the stream was given a pose."""
        pose = self.scene.pose
        return self.seen if pose is None else [found.moved(pose) for found in self.seen]

    @property
    def tracked(self) -> bool:
        """Whether the objects have been worked out."""
        return "_found" in vars(self)

    @cached_property
    def instances(self) -> Array:
        """Each pixel's object id as uint16, or 0, at the reference picture's size."""
        return self._at(self.rig.size, self._ids)

    def overlay(self, longest: int = 640, note: str = "") -> Array:
        """An RGB picture for people, with sides of at most `longest`. Its caption is the cameras and `note`."""
        size, caption = overlay_size(self.rig.size, longest), f"{','.join(self.cameras)}  {note}".strip()
        return draw_overlay(self.rig, self._at(size, self._ids), self.seen, self.scene.window, caption)

    @cached_property
    def _found(self) -> Found:
        return self._find()

    def _ids(self, size: Size) -> Array:
        ids = self._found.ids
        # Ids grow by a cell and are cut back at the threshold, so that outlines follow the saliency and not the grid.
        grown = cv2.resize(
            np.where(ids, ids, cv2.dilate(ids, np.ones((3, 3), np.uint8))), size, interpolation=cv2.INTER_NEAREST_EXACT
        )
        inside = cv2.resize(self.grid, size) > self.options.threshold
        if self._found.fading.any():
            inside |= cv2.resize(self._found.fading.view(np.uint8), size) > 0
        return grown * inside

    def _at(self, size: Size, draw: Callable[[Size], Array]) -> Array:
        """The whole picture at a size, with what `draw` gives in the crop, and 0 around it."""
        window = window_of(self.options.workspace.crop, size)
        part = draw(window[2:])
        if window[2:] == size:
            return part
        whole = np.zeros(size[::-1], part.dtype)
        whole[cells_of(window)] = part
        return whole


def to_mask(saliency: Array, size: tuple[int, int]) -> Array:
    """255 x probability as bytes, `size` being (width, height). Rounding first makes the resize cheaper."""
    return cv2.resize(cv2.convertScaleAbs(saliency, alpha=255), size)
