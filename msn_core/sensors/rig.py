"""Pictures that were taken together, seen from the first of them."""

from collections.abc import Hashable, Mapping
from dataclasses import replace

import cv2
import numpy as np

from msn_core.modalities import COLOUR, USUAL_KINDS, Kind
from msn_core.sensors.calibration import Calibration, Placement, lends_lens
from msn_core.sensors.depth import densify, rescale
from msn_core.sensors.ignore import hide
from msn_core.sensors.judge import USUAL_SIZES, judge_lens, judge_unit
from msn_core.sensors.lens import Lens
from msn_core.sensors.overlap import Overlap, agreement
from msn_core.sensors.prepare import check_picture, handling, prepare
from msn_core.sensors.registration import Pair, depth_on_reference, fixed_places, places_at, with_infinities
from msn_core.sensors.view import Array, View, warp

_UNKNOWN = Placement()
# How much better the edges must agree at another size of the colour picture than at the reference's own.
BETTER_SIZE = 0.1


class Rig:
    """Checks the pictures, and registers each onto the first, the reference.

    Attributes:
        calibration: What was given, less the lenses that cannot be true.
        strays: The cameras that `lined_up` has found to show another view. They give no distances either.
        overlap: The evidence for that. A stream puts its own here.
    """

    def __init__(
        self, pictures: Mapping[str, Array], calibration: Calibration, kinds: Mapping[str, Kind] = USUAL_KINDS
    ) -> None:
        self.calibration, self.kinds = dict(calibration), kinds
        self.pictures = {
            name: handling(kinds[name]).trim(check_picture(kinds[name], picture, name))
            for name, picture in pictures.items()
        }
        self.reference = next(iter(self.pictures))
        self.size = self.size_of(self.reference)
        self.strays: tuple[str, ...] = ()
        self.overlap = Overlap()
        self._units: dict[str, float] = {}  # Metres for each unit, of the cameras that give distances.
        for name, picture in self.pictures.items():
            placement = self.placement(name)
            if placement.lens and (lens := judge_lens(placement.lens, self.size_of(name)).lens) != placement.lens:
                self.calibration[name] = replace(placement, lens=lens)
            if kinds[name] == "depth" and (unit := judge_unit(picture, stated=placement.in_metres).metres):
                self._units[name] = unit
        colour = self.placement(COLOUR)
        if COLOUR not in self.pictures and not colour.size:
            self.calibration[COLOUR] = replace(colour, size=self._colour_size(colour.lens))

    @property
    def _metric(self) -> list[str]:
        """The first places the objects, and corrects the others' parallax."""
        return [name for name in self._units if name not in self.strays]

    @property
    def lens(self) -> Lens | None:
        """The reference's lens or, failing that, the lens of a depth camera that lines up with it."""
        depths = [name for name in self.pictures if self.kinds[name] == "depth" and name not in self.strays]
        aligned = [name for name in depths if lends_lens(self.placement(name), self.placement(self.reference))]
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
            depth = self._distances(camera, side)
            return prepare(kind, with_infinities(pair, depth, depth_on_reference(pair, depth, side)), side)
        view = prepare(kind, self.pictures[camera], side)
        if pair.camera.ignore:
            view = hide(view, pair.camera.ignore.kept(side))
        if not parallax or (metres := self.depth(side)) is None:
            return view if places is None else warp(view, places * side - 0.5)
        places, visible = places_at(pair, metres)
        return hide(warp(view, places * side - 0.5), visible)

    def depth(self, side: int) -> Array | None:
        """Metres on a square grid over the reference, 0 where unknown; None without metric depth."""
        if not (metric := self._metric):
            return None
        return depth_on_reference(self.pair(metric[0]), self._distances(metric[0], side), side)

    def lined_up(self, views: Mapping[str, View]) -> list[str]:
        """These cameras, less those that nothing registers and that are plainly wider or narrower than the reference.

        Fusing such a camera would put a second copy of each object beside the first.
        """
        strays = []
        for name, view in views.items() if self.reference in views else ():
            pair = self.pair(name)
            if name != self.reference and not pair.by_homography and not (pair.camera.lens and pair.reference.lens):
                geometry = self.reference, pair
                if self.overlap.differs(name, geometry, view, views[self.reference], in_doubt=pair.camera.apart):
                    strays.append(name)
        self.strays = tuple(strays)
        return [name for name in views if name not in strays]

    def hide_ignored(self, saliency: Array) -> Array:
        ignore = self.placement(self.reference).ignore
        return saliency * ignore.kept(len(saliency)) if ignore else saliency

    def _distances(self, camera: str, side: int) -> Array:
        """A camera's own picture, dense and in the unit that is usual for its type."""
        depth, ignore = self.pictures[camera], self.placement(camera).ignore
        depth = densify(
            rescale(depth, self._units[camera]) if depth.dtype.kind == "f" and self._units[camera] != 1 else depth
        )
        if ignore:
            kept = cv2.resize(ignore.kept(side), depth.shape[::-1], interpolation=cv2.INTER_NEAREST)
            depth = np.where(kept, depth, depth.dtype.type(0))
        return depth

    def _colour_size(self, lens: Lens | None) -> tuple[int, int]:
        """The size of the absent colour picture, which homographies lead to: its lens's, or the one that fits best."""
        if lens:
            return lens.width, lens.height
        by_homography = [name for name in self.pictures if self.placement(name).homography]
        if not by_homography or not (plain := [name for name in self.pictures if name not in by_homography]):
            return self.size  # Between two homographies it cancels out.
        camera, reference = by_homography[0], plain[0]
        own, side = self.size_of(reference), 96
        view, wanted = (prepare(self.kinds[name], self.pictures[name], side) for name in (camera, reference))

        def fit(size: tuple[int, int]) -> float:
            places = fixed_places(Pair(self.placement(camera), self.size_of(camera), _UNKNOWN, own, size), side)
            return agreement(view if places is None else warp(view, places * side - 0.5), wanted)

        alike = [
            size for size in (*USUAL_SIZES, (2 * own[0], 2 * own[1])) if abs(size[0] / size[1] - own[0] / own[1]) < 0.03
        ]
        return max((own, *alike), key=lambda size: fit(size) + BETTER_SIZE * (size == own))

    def pair(self, camera: str) -> Pair:
        colour = self.size_of(COLOUR) if COLOUR in self.pictures else self.placement(COLOUR).size or self.size
        return Pair(self.placement(camera), self.size_of(camera), self.placement(self.reference), self.size, colour)
