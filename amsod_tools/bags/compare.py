"""Runs every subset of the cameras on the same frames, to show what each camera adds."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from amsod_ros.inputs.frames import Frame
from amsod_ros.scheduling.pipeline import Delivery, run_job
from amsod_tools.writers import VideoWriter
from msn_core import Predictor
from msn_core.evaluation.metrics import iou
from msn_core.modalities import Subset, subsets_of
from msn_core.objects.overlay import tiled

PANEL_SIZE, COLUMNS = 400, 4


class Comparison:
    """Writes a video of the subsets side by side. Each has its own stream, fed the sets that have every camera.

    The figures compare single frames, before they are steadied.
    """

    def __init__(self, predictor: Predictor, cameras: Subset, path: Path) -> None:
        self._cameras, self._video = cameras, VideoWriter(path)
        self._streams = {subset: predictor.stream() for subset in subsets_of(cameras)}
        self._totals: dict[Subset, Counter[str]] = {subset: Counter() for subset in self._streams}
        self.compared = 0

    def write(self, delivery: Delivery) -> None:
        result, job = delivery.result, delivery.job
        if result.cameras != self._cameras:
            return
        self.compared += 1
        everything, panels = result.raw > job.settings.threshold, []
        # As new frames, so that a slow camera's time is that of encoding it.
        anew = replace(job, frames={n: Frame(n, f.picture, f.stamp, f.arrival) for n, f in job.frames.items()})
        for subset, totals in self._totals.items():
            own = run_job(self._streams[subset], anew, only=subset)
            overlap = iou(everything, own.raw > job.settings.threshold)
            difference = float(np.abs(own.raw - result.raw).mean())
            totals.update({"ms": own.inference_ms, "iou": overlap, "difference": difference})
            panels.append(own.overlay(PANEL_SIZE, f"IoU {overlap:.2f}"))
        self._video.add(tiled(panels, min(COLUMNS, len(panels))), job.reference.arrival)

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
