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
_OUTWARDS = np.array([[-1], [1]])


def robust_limits(
    sample: Array, *, tail: float, least_span: float, wild: float, headroom: float = 0
) -> tuple[float, float]:
    """As `tame_limits`, but in a scene that is otherwise flat, the least wild thing is its object, and counts."""
    ordered = np.sort(sample, axis=None)
    limits = reached = _limits_by_reach(ordered, tail, least_span, wild, headroom)
    # Each reach judges flatness for itself: in their average, an object that only some include would hide it.
    flatness = 1.0
    while not _reaches_all(ordered, least_span, wild):
        flatness = flatness * ((1 - (reached[1] - reached[0]) / least_span) / (1 - _FLAT)).clip(0, 1)
        if not np.any(flatness):
            break
        wild *= 4
        reached = _limits_by_reach(ordered, tail, least_span, wild, headroom)
        limits = limits + flatness * (reached - limits)
    return _average(limits, ordered, least_span)


def tame_limits(sample: Array, *, tail: float, least_span: float, wild: float) -> tuple[float, float]:
    """The values with about the share `tail` of the sample below and above them, leaving out wild ones.

    A value is wild if it lies some `wild` times the bulk's span outside the bulk. It then saturates, so a small
    object still stands out, but it does not flatten the rest of the scene. The sample must be finite, and `least_span`,
    the range below which a picture counts as flat, positive.
    """
    ordered = np.sort(sample, axis=None)
    return _average(_limits_by_reach(ordered, tail, least_span, wild, 0), ordered, least_span)


def bulk(ordered: Array) -> tuple[float, float]:
    """The ends of a sorted sample's bulk."""
    skipped = int(ordered.size * OUTSIDE_BULK)
    return float(ordered[skipped]), float(ordered[-1 - skipped])


def _reaches_all(ordered: Array, least_span: float, wild: float) -> bool:
    low, high = bulk(ordered)
    return bool(wild * max(high - low, least_span) * _REACHES[0] > max(low - ordered[0], ordered[-1] - high))


def _limits_by_reach(ordered: Array, tail: float, least_span: float, wild: float, headroom: float) -> Array:
    """A row of lows and a row of highs, with a column for each reach, or just one if nothing is wild.

    With `headroom`, wild values count as lying that many of the scene's spans beyond it.
    """
    count = ordered.size
    skipped = (count * tail * _TAILS).astype(np.intp)
    if _reaches_all(ordered, least_span, wild):
        return np.array([ordered[skipped], ordered[-1 - skipped]], float).mean(1)
    low, high = bulk(ordered)
    reaches = wild * max(high - low, least_span) * _REACHES
    below = np.searchsorted(ordered, (low - reaches).astype(ordered.dtype))
    above = count - np.searchsorted(ordered, (high + reaches).astype(ordered.dtype), "right")
    limits = np.array([ordered[below + skipped], ordered[-1 - above - skipped]], float).mean(1)
    wildness = np.minimum(np.array([below, above]) / (count * tail), 1)
    return limits + _OUTWARDS * headroom * wildness * (limits[1] - limits[0])


def _average(limits: Array, ordered: Array, least_span: float) -> tuple[float, float]:
    """Over the reaches. It is geometric, so that each moves the range by a like factor however far it extends."""
    if limits.shape[1] > 1:
        ends = np.array(bulk(ordered))[:, None]
        span = _OUTWARDS * max(ends[1, 0] - ends[0, 0], least_span)
        limits = ends + span * np.expm1(np.log(np.maximum((limits - ends) / span + 1, 1e-3)).mean(1, keepdims=True))
    return float(limits[0, 0]), float(limits[1, 0])
