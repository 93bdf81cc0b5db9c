"""Runs every subset of the cameras on the same frames, to show what each camera adds."""

import time
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from amsod_ros.inputs.frames import Frame
from amsod_ros.scheduling.pipeline import Result
from amsod_tools.bags.writers import VideoWriter
from msn_core import Predictor
from msn_core.modalities import Subset, subsets_of
from msn_core.objects.overlay import overlay_size

PANEL_SIZE, COLUMNS = 400, 4


class Comparison:
    """Writes a video of the subsets side by side. Only sets with every camera are compared."""

    def __init__(self, predictor: Predictor, cameras: Subset, path: Path) -> None:
        self._predictor, self._cameras, self._video = predictor, cameras, VideoWriter(path)
        self._totals: dict[Subset, Counter[str]] = {subset: Counter() for subset in subsets_of(cameras)}
        self.compared = 0

    def write(self, result: Result, reference: Frame) -> None:
        if tuple(result.rig.pictures) != self._cameras:
            return
        self.compared += 1
        size, threshold = overlay_size(result.rig.size, PANEL_SIZE), result.settings.threshold
        everything, panels = result.saliency > threshold, []
        for subset, totals in self._totals.items():
            start = time.perf_counter()
            saliency = self._predictor.infer(result.rig, only=subset)
            milliseconds = (time.perf_counter() - start) * 1000
            either = np.count_nonzero(everything | (saliency > threshold))
            iou = np.count_nonzero(everything & (saliency > threshold)) / either if either else 1.0
            totals.update(
                {"ms": milliseconds, "iou": iou, "difference": float(np.abs(saliency - result.saliency).mean())}
            )
            panels.append(replace(result, saliency=saliency).overlay(f"{','.join(subset)}  IoU {iou:.2f}", size))
        columns = min(COLUMNS, len(panels))
        panels += [np.zeros_like(panels[0])] * (-len(panels) % columns)
        rows = [np.hstack(panels[start : start + columns]) for start in range(0, len(panels), columns)]
        self._video.add(np.vstack(rows), reference.arrival)

    def close(self) -> None:
        self._video.close()

    def table(self) -> list[dict[str, Any]]:
        return [
            {
                "cameras": ",".join(subset),
                "ms": round(totals["ms"] / self.compared, 2),
                "masks/s": round(1000 * self.compared / totals["ms"]),
                "IoU with all": round(totals["iou"] / self.compared, 3),
                "mean difference": round(totals["difference"] / self.compared, 4),
            }
            for subset, totals in self._totals.items()
        ]
