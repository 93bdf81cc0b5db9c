"""Whether one kind of model is really better than another, given a few training runs of each."""

from typing import NamedTuple

import numpy as np
from scipy import stats

from msn_core.sensors.view import Array

CONFIDENCE = 0.95


class Difference(NamedTuple):
    mean: float
    margin: float  # Half the width of its confidence interval.


def difference(first: Array, second: Array) -> Difference:
    """How much higher `second` scores. Each is runs x scenes, with the same seeds and scenes in the same order.

    Both the seeds and the scenes are samples, so their variances add. Leaving out the seeds' would make any two runs
    look different, given enough scenes. The degrees of freedom are Welch and Satterthwaite's.
    """
    gains = second - first
    counts = np.array(gains.shape)
    variances = np.array([gains.mean(1).var(ddof=1), gains.mean(0).var(ddof=1)]) / counts
    if not variances.any():
        return Difference(float(gains.mean()), 0.0)
    freedom = variances.sum() ** 2 / (variances**2 / (counts - 1)).sum()
    return Difference(float(gains.mean()), float(stats.t.ppf((1 + CONFIDENCE) / 2, freedom) * variances.sum() ** 0.5))
