"""Pictures that were taken together, seen from the first of them."""

from collections.abc import Hashable, Mapping

import cv2
import numpy as np

from msn_core.sensors.calibration import Calibration, Placement
from msn_core.sensors.depth import single_channel
from msn_core.sensors.ignore import hide
from msn_core.sensors.prepare import check_picture, prepare
from msn_core.sensors.registration import Pair, depth_on_reference, fixed_places, places_at
from msn_core.sensors.thermal import drop_telemetry
from msn_core.sensors.view import Array, View, warp

_UNKNOWN = Placement()


class Rig:
    """Checks the pictures, and registers each onto the first, the reference."""

    def __init__(self, pictures: Mapping[str, Array], calibration: Calibration) -> None:
        self.pictures = {name: check_picture(name, picture) for name, picture in pictures.items()}
        if "thermal" in self.pictures:
            self.pictures["thermal"] = drop_telemetry(self.pictures["thermal"])
        self.reference = next(iter(self.pictures))
        self.size = self._size(self.reference)
        self._calibration = calibration

    def placement(self, modality: str) -> Placement:
        return self._calibration.get(modality, _UNKNOWN)

    def geometry(self, modality: str) -> Hashable:
        """Everything besides a camera's own picture that its view depends on."""
        return self._pair(modality), self._has_metric_depth()

    def view(self, modality: str, side: int) -> View:
        """A camera's picture as network input, lined up with the reference."""
        pair = self._pair(modality)
        places = None if modality == self.reference else fixed_places(pair, side)
        metres = self.depth(side) if places is not None and pair.has_parallax else None
        if modality == "depth" and metres is not None:
            return prepare(modality, metres, side)
        view = prepare(modality, self.pictures[modality], side)
        if pair.camera.ignore:
            view = hide(view, pair.camera.ignore.kept(side))
        if metres is None:
            return view if places is None else warp(view, places * side - 0.5)
        places, visible = places_at(pair, metres)
        return hide(warp(view, places * side - 0.5), visible)

    def depth(self, side: int) -> Array | None:
        """Metres on a square grid over the reference, 0 where unknown; None without metric depth."""
        if not self._has_metric_depth():
            return None
        pair, depth = self._pair("depth"), single_channel(self.pictures["depth"])
        if pair.camera.ignore:
            kept = cv2.resize(pair.camera.ignore.kept(side), pair.size, interpolation=cv2.INTER_NEAREST)
            depth = np.where(kept, depth, depth.dtype.type(0))
        return depth_on_reference(pair, depth, side)

    def hide_ignored(self, saliency: Array) -> Array:
        ignore = self.placement(self.reference).ignore
        return saliency * ignore.kept(len(saliency)) if ignore else saliency

    def _has_metric_depth(self) -> bool:
        return "depth" in self.pictures and self.pictures["depth"].dtype != np.uint8

    def _size(self, modality: str) -> tuple[int, int]:
        return self.pictures[modality].shape[1], self.pictures[modality].shape[0]

    def _pair(self, modality: str) -> Pair:
        colour = self._size("rgb") if "rgb" in self.pictures else self.placement("rgb").size or self.size
        return Pair(self.placement(modality), self._size(modality), self.placement(self.reference), self.size, colour)
