"""The usual saliency scores. They equal PySODMetrics's, and a test holds them to that.

Every score depends only on how many pixels have each level, inside and outside the true mask. So the pixels are counted
once, where PySODMetrics goes over them dozens of times.
"""

from collections import defaultdict
from itertools import product
from typing import Any

import cv2
import numpy as np

from msn_core.sensors.view import Array

# The F-measure's weight of precision against recall.
BETA_SQUARED = 0.3
_TINY = np.spacing(1)


class Scores:
    """Running means over pictures. As in published scores, each prediction is min-max stretched first."""

    def __init__(self, count: int = 0, totals: dict[str, Any] | None = None) -> None:
        self.count = count
        self._totals: dict[str, Any] = defaultdict(float, totals or {})

    @classmethod
    def of(cls, predicted: Array, truth: Array) -> "Scores":
        """The scores of one picture. Both are uint8, of one size."""
        quarters = _count(predicted, truth > 128)
        counts, levels = quarters.sum(0), np.arange(256) / 255
        low, high = levels[np.flatnonzero(counts.any(0))[[0, -1]]]
        levels = ((levels - low) / (high - low)).clip(0, 1) if high > low else levels
        pixels, mean = counts.sum(), counts.sum(0) @ levels / counts.sum()
        # The curves' 256 thresholds from the highest down, and last the adaptive one.
        marked = np.vstack([(levels * 255).astype(int) >= np.arange(256)[::-1, None], levels >= min(2 * mean, 1)])
        wrong, right = (marked * counts[:, None]).sum(2)
        precision, recall = right / np.maximum(right + wrong, 1), right / max(counts[1].sum(), 1)
        f_measure = (1 + BETA_SQUARED) * precision * recall / np.maximum(BETA_SQUARED * precision + recall, _TINY)
        totals = {"S": _s_measure(quarters, levels), "MAE": (counts[0] @ levels + counts[1] @ (1 - levels)) / pixels}
        for name, scores in (("F", f_measure), ("E", _e_measure(wrong, right, *counts.sum(1)))):
            totals |= {f"adaptive {name}": scores[-1], f"{name} curve": scores[:-1]}
        return cls(1, totals | {"precision": precision[:-1], "recall": recall[:-1]})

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


def iou(one: Array, other: Array) -> float:
    """Of two boolean masks. Two empty ones agree fully."""
    return np.count_nonzero(one & other) / either if (either := np.count_nonzero(one | other)) else 1.0


def _count(predicted: Array, inside: Array) -> Array:
    """How many pixels have each level, outside and inside the mask, in the four parts that meet at its centroid."""
    mask, cuts = inside.view(np.uint8), []
    for axis in (1, 0):
        sums = cv2.reduce(mask, axis, cv2.REDUCE_SUM, dtype=cv2.CV_32S).ravel().astype(float)
        cuts.append(round((sums * np.arange(len(sums))).sum() / max(sums.sum(), 1)) + 1)
    parts = [part for part in product(*(np.s_[:cut, cut:] for cut in cuts)) if mask[part].size]
    counts = [cv2.calcHist([mask[part], predicted[part]], [0, 1], None, [2, 256], [0, 2, 0, 256]) for part in parts]
    return np.array(counts, float)


def _s_measure(quarters: Array, levels: Array) -> float:
    """Fan et al., "Structure-measure: a new way to evaluate foreground maps", ICCV 2017."""
    outside, inside = quarters.sum(0)
    if not (outside.any() and inside.any()):
        return (outside @ (1 - levels) + inside @ levels) / quarters.sum()
    total = 0.0
    for counts, values in ((outside, 1 - levels), (inside, levels)):
        mean, variance = _moments(counts, values)
        total += counts.sum() * 2 * mean / (mean**2 + 1 + variance**0.5 + _TINY)
    for counts in quarters:
        (x, x_variance), (y, y_variance) = _moments(counts.sum(0), levels), _moments(counts.sum(1), np.arange(2))
        covariance = (np.arange(2) - y) @ counts @ (levels - x) / (counts.sum() - 1 + _TINY)
        alike, both = 4 * x * y * covariance, (x**2 + y**2) * (x_variance + y_variance)
        total += counts.sum() * (alike / (both + _TINY) if alike or both else 1)
    return max(0.0, total / 2 / quarters.sum())


def _moments(counts: Array, values: Array) -> tuple[float, float]:
    """The mean and the sample variance."""
    mean = counts / counts.sum() @ values
    return mean, counts @ (values - mean) ** 2 / (counts.sum() - 1 + _TINY)


def _e_measure(wrong: Array, right: Array, outside: float, inside: float) -> Array:
    """Fan et al., "Enhanced-alignment measure", IJCAI 2018, from the pixels that each threshold marks."""
    pixels, total = outside + inside, right + outside - wrong
    if outside and inside:
        total = np.zeros_like(total)
        for marked, true, count in ((1, 1, right), (1, 0, wrong), (0, 1, inside - right), (0, 0, outside - wrong)):
            x, y = marked - (right + wrong) / pixels, true - inside / pixels
            total += count * (1 + 2 * x * y / (x**2 + y**2 + _TINY)) ** 2 / 4
    return total / (pixels - 1 + _TINY)
