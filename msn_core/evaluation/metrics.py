"""The usual saliency scores, from PySODMetrics."""

import warnings
from collections import defaultdict
from typing import Any

import numpy as np
from py_sod_metrics import MAE, Emeasure, Fmeasure, Smeasure
from py_sod_metrics.utils import prepare_data

from msn_core.sensors.view import Array

# Fmeasure announces its successor, which gives the same numbers.
warnings.filterwarnings("ignore", "This class will be removed", module="py_sod_metrics")


class Scores:
    """Running means over pictures. As in published scores, each prediction is min-max stretched first."""

    def __init__(self, count: int = 0, totals: dict[str, Any] | None = None) -> None:
        self.count = count
        self._totals: dict[str, Any] = defaultdict(float, totals or {})

    @classmethod
    def of(cls, predicted: Array, truth: Array) -> "Scores":
        """The scores of one picture. Both are uint8, of one size."""
        stretched, binary = prepare_data(predicted, truth)
        found: dict[str, Any] = {}
        for metric in (Smeasure(), MAE(), Fmeasure(), Emeasure()):
            metric.step(stretched, binary, normalize=False)
            found |= metric.get_results()
        totals = {"S": found["sm"], "MAE": found["mae"], "precision": found["pr"]["p"], "recall": found["pr"]["r"]}
        for name, key in (("F", "fm"), ("E", "em")):
            totals |= {f"adaptive {name}": found[key]["adp"], f"{name} curve": found[key]["curve"]}
        return cls(1, totals)

    def merge(self, other: "Scores") -> None:
        self.count += other.count
        for name, total in other._totals.items():
            self._totals[name] = self._totals[name] + total

    def mean(self, name: str) -> Any:
        return self._totals[name] / self.count

    def result(self) -> dict[str, float]:
        scores = {"S": self.mean("S"), "MAE": self.mean("MAE")}
        for name in "FE":
            curve, adaptive = self.mean(f"{name} curve"), self.mean(f"adaptive {name}")
            scores |= {f"mean {name}": np.mean(curve), f"max {name}": np.max(curve), f"adaptive {name}": adaptive}
        return {"count": self.count, **{name: round(float(score), 4) for name, score in scores.items()}}
