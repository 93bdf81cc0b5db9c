"""Which of a set's scenes are left out of training, to validate on."""

import zlib
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from msn_core.sensors.files import read_picture
from msn_core.sensors.view import shrink

VALIDATION_ONE_IN = 25
PAIRS_COMPARED = 16
# In a video, neighbours differ by less than this share of what distant frames do.
NEIGHBOURS_ALIKE = 0.6
# At most this many frames before the validation stretch are used for neither.
LONGEST_GAP = 30


def split_scenes(pictures: Mapping[str, Path]) -> tuple[list[str], list[str]]:
    """The stems for training and for validation, given one picture of each scene, in order.

    Stills are cut by a hash of their stems, so that adding some moves none. Frames of a video are cut by stretch, or
    the validation scenes would each have a near twin in training.
    """
    stems = list(pictures)
    if _is_video(list(pictures.values())):
        length = max(1, len(stems) // VALIDATION_ONE_IN)
        return stems[: -length - min(2 * length, LONGEST_GAP)], stems[-length:]
    held_out = {stem for stem in stems if zlib.crc32(stem.encode()) % VALIDATION_ONE_IN == 0}
    held_out = held_out if len(held_out) < len(stems) else set()
    return [stem for stem in stems if stem not in held_out], [stem for stem in stems if stem in held_out]


def _is_video(paths: Sequence[Path]) -> bool:
    if len(paths) < PAIRS_COMPARED:
        return False

    @cache
    def glance(index: int) -> np.ndarray:
        grey = np.nan_to_num(shrink(read_picture(paths[index]), 32).astype(np.float32), posinf=0, neginf=0)
        return grey.reshape(32, 32, -1).mean(2)

    places = np.linspace(0, len(paths) - 2, PAIRS_COMPARED).astype(int)
    near = np.median([np.abs(glance(place) - glance(place + 1)).mean() for place in places])
    far = np.median([np.abs(glance(a) - glance(b)).mean() for a, b in zip(places, np.roll(places, 5), strict=True)])
    return bool(near <= NEIGHBOURS_ALIKE * far)
