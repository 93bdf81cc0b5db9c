"""The range of values that a picture is stretched over."""

import numpy as np

from msn_core.sensors.view import Array

# The bulk of a picture is all but this share of it at each end.
OUTSIDE_BULK = 0.08


def robust_limits(sample: Array, *, tail: float, least_span: float, wild: float) -> tuple[float, float]:
    """The values with the share `tail` of the sample below and above them, leaving out wild ones.

    A value is wild if it lies more than `wild` times the bulk's span outside the bulk. It then saturates, so a small
    object still stands out, but it does not flatten the rest of the scene. The sample must be finite, and `least_span`,
    the range below which a picture counts as flat, positive.
    """
    ordered = np.sort(sample, axis=None)
    low, high = _ends(ordered, OUTSIDE_BULK)
    reach = wild * max(high - low, least_span)
    while True:
        tame = ordered[np.searchsorted(ordered, low - reach) : np.searchsorted(ordered, high + reach, "right")]
        least, greatest = _ends(tame, tail)
        if greatest - least >= least_span or tame.size == ordered.size:
            return least, greatest
        reach *= 2  # So far the scene is flat, and the least wild thing in it is its object.


def _ends(ordered: Array, share: float) -> tuple[float, float]:
    skipped = int(ordered.size * share)
    return float(ordered[skipped]), float(ordered[-1 - skipped])
