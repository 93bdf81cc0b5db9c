"""Pictures that were taken together, seen from the first of them."""

from collections.abc import Hashable, Mapping

import cv2
import numpy as np

from msn_core.modalities import COLOUR, USUAL_KINDS, Kind
from msn_core.sensors.calibration import Calibration, Placement
from msn_core.sensors.ignore import hide
from msn_core.sensors.lens import Lens
from msn_core.sensors.prepare import check_picture, handling, prepare
from msn_core.sensors.registration import Pair, depth_on_reference, fixed_places, places_at
from msn_core.sensors.view import Array, View, warp

_UNKNOWN = Placement()


class Rig:
    """Checks the pictures, and registers each onto the first, the reference."""

    def __init__(
        self, pictures: Mapping[str, Array], calibration: Calibration, kinds: Mapping[str, Kind] = USUAL_KINDS
    ) -> None:
        self.calibration, self.kinds = calibration, kinds
        self.pictures = {
            name: handling(kinds[name]).trim(check_picture(kinds[name], picture, name))
            for name, picture in pictures.items()
        }
        self.reference = next(iter(self.pictures))
        self.size = self.size_of(self.reference)
        # The cameras that give distances. The first places the objects, and corrects the others' parallax.
        self._metric = [n for n, picture in self.pictures.items() if kinds[n] == "depth" and picture.dtype != np.uint8]

    @property
    def lens(self) -> Lens | None:
        """The reference's lens or, failing that, the lens of a depth camera that lines up with it."""
        aligned = [n for n in self.pictures if self.kinds[n] == "depth" and not self.pair(n).by_homography]
        return next((lens for name in (self.reference, *aligned) if (lens := self.placement(name).lens)), None)

    def placement(self, camera: str) -> Placement:
        return self.calibration.get(camera, _UNKNOWN)

    def size_of(self, camera: str) -> tuple[int, int]:
        return self.pictures[camera].shape[1], self.pictures[camera].shape[0]

    def geometry(self, camera: str) -> Hashable:
        """Everything besides a camera's own picture that its view depends on."""
        return self.pair(camera), *self._metric[:1]

    def view(self, camera: str, side: int) -> View:
        """A camera's picture as network input, lined up with the reference."""
        pair, kind = self.pair(camera), self.kinds[camera]
        places = None if camera == self.reference else fixed_places(pair, side)
        parallax = places is not None and pair.has_parallax
        if parallax and camera in self._metric:
            return prepare(kind, self._metres(camera, side), side)
        view = prepare(kind, self.pictures[camera], side)
        if pair.camera.ignore:
            view = hide(view, pair.camera.ignore.kept(side))
        if not parallax or (metres := self.depth(side)) is None:
            return view if places is None else warp(view, places * side - 0.5)
        places, visible = places_at(pair, metres)
        return hide(warp(view, places * side - 0.5), visible)

    def depth(self, side: int) -> Array | None:
        """Metres on a square grid over the reference, 0 where unknown; None without metric depth."""
        return self._metres(self._metric[0], side) if self._metric else None

    def hide_ignored(self, saliency: Array) -> Array:
        ignore = self.placement(self.reference).ignore
        return saliency * ignore.kept(len(saliency)) if ignore else saliency

    def _metres(self, camera: str, side: int) -> Array:
        pair, depth = self.pair(camera), self.pictures[camera]
        if pair.camera.ignore:
            kept = cv2.resize(pair.camera.ignore.kept(side), pair.size, interpolation=cv2.INTER_NEAREST)
            depth = np.where(kept, depth, depth.dtype.type(0))
        return depth_on_reference(pair, depth, side)

    def pair(self, camera: str) -> Pair:
        colour = self.size_of(COLOUR) if COLOUR in self.pictures else self.placement(COLOUR).size or self.size
        return Pair(self.placement(camera), self.size_of(camera), self.placement(self.reference), self.size, colour)
