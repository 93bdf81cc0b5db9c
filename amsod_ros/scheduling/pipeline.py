"""From a matched set to its result. The node and `amsod bag` both go through here."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from amsod_ros.config.settings import Settings
from amsod_ros.inputs.camera_info import calibrate
from amsod_ros.inputs.frames import FrameSet
from msn_core import Lens, Predictor
from msn_core.objects.find import SalientObject, find_objects
from msn_core.objects.overlay import draw_overlay, overlay_size
from msn_core.runtime.predictor import to_mask
from msn_core.sensors.rig import Rig
from msn_core.sensors.view import Array


@dataclass(frozen=True)
class Result:
    """A saliency map. What follows from it is worked out only when asked for."""

    rig: Rig
    saliency: Array
    settings: Settings
    inference_ms: float = 0.0

    @property
    def modalities(self) -> str:
        return ",".join(self.rig.pictures)

    @property
    def mask(self) -> Array:
        return to_mask(self.saliency, self.rig.size)

    @property
    def lens(self) -> Lens | None:
        """The reference's lens or, failing that, the lens of a depth camera that lines up with it."""
        own, depth = self.rig.placement(self.rig.reference), self.rig.placement("depth")
        aligned = "depth" in self.rig.pictures and not (depth.homography or own.homography)
        return own.lens or (depth.lens if aligned else None)

    @cached_property
    def objects(self) -> list[SalientObject]:
        return find_objects(
            self.saliency,
            self.rig.size,
            threshold=self.settings.threshold,
            min_area=self.settings.min_area,
            metres=self.rig.depth(len(self.saliency)) if self.lens else None,
            lens=self.lens,
        )

    def overlay(self, caption: str = "", size: tuple[int, int] | None = None) -> Array:
        size = size or overlay_size(self.rig.size, self.settings.overlay_size)
        caption = caption or self.modalities
        return draw_overlay(
            self.rig, self.saliency, self.objects, size, threshold=self.settings.threshold, caption=caption
        )


class Pipeline:
    def __init__(self, predictor: Predictor) -> None:
        self.predictor = predictor
        self._colour_size: tuple[int, int] | None = None

    def process(self, matched: FrameSet, settings: Settings, lenses: Mapping[str, Lens | None]) -> Result:
        """`lenses` are those from camera_info topics."""
        start = time.perf_counter()
        if colour := matched.frames.get("rgb"):
            self._colour_size = colour.picture.shape[1], colour.picture.shape[0]
        calibration = calibrate(settings, lenses)
        calibration["rgb"] = replace(calibration["rgb"], size=self._colour_size)
        rig = self.predictor.rig({name: frame.picture for name, frame in matched.frames.items()}, calibration)
        saliency = self.predictor.infer(rig, {name: frame.serial for name, frame in matched.frames.items()})
        return Result(rig, saliency, settings, (time.perf_counter() - start) * 1000)
