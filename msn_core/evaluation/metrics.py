"""The usual saliency scores, from PySODMetrics."""

import warnings
from collections import defaultdict
from typing import Any

import numpy as np
import py_sod_metrics
from py_sod_metrics.utils import prepare_data

from msn_core.sensors.view import Array


class Scores:
    """Running means over pictures. As in published scores, each prediction is min-max stretched first."""

    def __init__(self) -> None:
        self.count = 0
        self._totals: dict[str, Any] = defaultdict(float)

    def add(self, predicted: Array, truth: Array) -> None:
        """Both are uint8, of one size."""
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Fmeasure announces its successor, which gives the same numbers.
            # New ones for each picture, because they keep every picture's curves.
            metrics = [
                py_sod_metrics.Smeasure(),
                py_sod_metrics.MAE(),
                py_sod_metrics.Fmeasure(),
                py_sod_metrics.Emeasure(),
            ]
        stretched, binary = prepare_data(predicted, truth)
        found: dict[str, Any] = {}
        for metric in metrics:
            metric.step(stretched, binary, normalize=False)
            found |= metric.get_results()
        self.count += 1
        self._totals["S"] += found["sm"]
        self._totals["MAE"] += found["mae"]
        self._totals["precision"] += found["pr"]["p"]
        self._totals["recall"] += found["pr"]["r"]
        for name, key in (("F", "fm"), ("E", "em")):
            self._totals[f"adaptive {name}"] += found[key]["adp"]
            self._totals[f"{name} curve"] += found[key]["curve"]

    def merge(self, other: "Scores") -> None:
        self.count += other.count
        for name, total in other._totals.items():
            self._totals[name] = self._totals[name] + total

    def mean(self, name: str) -> Any:
        return self._totals[name] / self.count

    def result(self) -> dict[str, float]:
        means = {name: self.mean(name) for name in self._totals}
        scores = {"S": means["S"], "MAE": means["MAE"]}
        for name in "FE":
            curve = means[f"{name} curve"]
            scores |= {
                f"mean {name}": np.mean(curve),
                f"max {name}": np.max(curve),
                f"adaptive {name}": means[f"adaptive {name}"],
            }
        return {"count": self.count, **{name: round(float(score), 4) for name, score in scores.items()}}
