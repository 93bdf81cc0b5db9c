"""The range of values that a picture is stretched over."""

import numpy as np

from msn_core.sensors.view import Array

# The bulk of a picture is all but this share of it at each end.
OUTSIDE_BULK = 0.08
# Limits are averaged over these multiples of the reach, so that a value which drifts out of it does not make them jump.
_REACHES = np.geomspace(1 / 1.5, 1.5, 48)
# And over these multiples of the tail, so that an object which grows past it does not.
_TAILS = np.linspace(0.5, 1.5, 9)[:, None]
# A scene is wholly flat below this share of the least span.
_FLAT = 0.6


def robust_limits(
    sample: Array, *, tail: float, least_span: float, wild: float, headroom: float = 0
) -> tuple[float, float]:
    """As `tame_limits`, but in a scene that is otherwise flat, the least wild thing is its object, and counts."""
    ordered = np.sort(sample, axis=None)
    low, high = _tame_limits(ordered, tail, least_span, wild, headroom)
    limits, flatness = np.array([low, high]), 1.0
    while (flatness := flatness * min((1 - (high - low) / least_span) / (1 - _FLAT), 1)) > 0:
        least, greatest = bulk(ordered)
        if wild * _REACHES[0] * least_span > max(least - ordered[0], ordered[-1] - greatest):
            break
        wild *= 4
        low, high = _tame_limits(ordered, tail, least_span, wild, headroom)
        limits += flatness * ((low, high) - limits)
    return float(limits[0]), float(limits[1])


def tame_limits(sample: Array, *, tail: float, least_span: float, wild: float) -> tuple[float, float]:
    """The values with about the share `tail` of the sample below and above them, leaving out wild ones.

    A value is wild if it lies some `wild` times the bulk's span outside the bulk. It then saturates, so a small
    object still stands out, but it does not flatten the rest of the scene. The sample must be finite, and `least_span`,
    the range below which a picture counts as flat, positive.
    """
    return _tame_limits(np.sort(sample, axis=None), tail, least_span, wild, 0)


def bulk(ordered: Array) -> tuple[float, float]:
    """The ends of a sorted sample's bulk."""
    skipped = int(ordered.size * OUTSIDE_BULK)
    return float(ordered[skipped]), float(ordered[-1 - skipped])


def _tame_limits(ordered: Array, tail: float, least_span: float, wild: float, headroom: float) -> tuple[float, float]:
    """With `headroom`, wild values count as lying that many of the scene's spans beyond it."""
    low, high = bulk(ordered)
    span, count = max(high - low, least_span), ordered.size
    reaches, skipped = wild * span * _REACHES, (count * tail * _TAILS).astype(np.intp)
    if reaches[0] > max(low - ordered[0], ordered[-1] - high):
        return float(ordered[skipped].mean(dtype=float)), float(ordered[-1 - skipped].mean(dtype=float))
    below = np.searchsorted(ordered, (low - reaches).astype(ordered.dtype))
    above = count - np.searchsorted(ordered, (high + reaches).astype(ordered.dtype), "right")
    outside = np.array([low - ordered[below + skipped], ordered[-1 - above - skipped] - high], float).mean(1)
    wildness = np.minimum(np.array([below, above]) / (count * tail), 1)
    outside += headroom * wildness * (high - low + outside.sum(0))
    down, up = np.exp(np.log(np.maximum(outside / span + 1, 1e-3)).mean(1)) - 1
    return float(low - down * span), float(high + up * span)
