"""Keeps a mask from flickering, by blending it with the last one, moved by optical flow."""

import cv2
import numpy as np

from msn_core.objects.motion import PATCH, Motion, move
from msn_core.sensors.view import Array

# The last mask counts this much less where the network is certain, and half where the picture is this many
# levels off after the flow.
CERTAINTY = 0.45
HALVING_ERROR = 32
# Where the network has disagreed for fewer frames than this, the last mask is taken to be twice as sure as it was.
STUBBORN_FRAMES = 6
# In this frame at the latest, a patch that the network keeps disagreeing about follows the network.
MOST_FRAMES = 3


class Steadier:
    def __init__(self) -> None:
        self._last: Array | None = None
        self._overruled: Array = np.zeros((1, 1), np.uint8)  # For how many frames each cell has been.

    def __call__(self, saliency: Array, motion: Motion, smoothing: float) -> Array:
        """`smoothing` is the last mask's greatest share. A motion with no error starts afresh."""
        if self._last is None or motion.error is None or not smoothing:
            self._last, self._overruled = saliency, np.zeros(saliency.shape, np.uint8)
            return saliency
        if self._last.shape != saliency.shape:
            self._last, self._overruled = cv2.resize(self._last, saliency.shape), np.zeros(saliency.shape, np.uint8)
        cells = motion.cells(len(saliency))
        trust = np.float32(smoothing) / (1 + np.square(cv2.blur(motion.error, (2, 2)) / np.float32(HALVING_ERROR)))
        share = 1 - np.square(saliency - np.float32(0.5)) * np.float32(4 * CERTAINTY)
        share *= cv2.resize(trust, saliency.shape)
        last, overruled, marked = (
            move(self._last, cells),
            move(self._overruled, cells, cv2.INTER_NEAREST),
            saliency > 0.5,
        )
        stubborn = ((last > 0.5) != marked) & (overruled < STUBBORN_FRAMES)
        last[stubborn] = (2 * last[stubborn] - 0.5).clip(0, 1)
        steady = saliency + share * (last - saliency)
        overruled = cv2.add(overruled, 1) * ((steady > 0.5) != marked)  # type: ignore[call-overload]
        overdue = cv2.morphologyEx((overruled >= MOST_FRAMES).view(np.uint8), cv2.MORPH_OPEN, PATCH)
        self._last, self._overruled = cv2.copyTo(saliency, overdue, steady), overruled
        return steady
