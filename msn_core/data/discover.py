"""Recognises saliency sets in the folder layouts that they are distributed in."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from msn_core.data.sets import MASK
from msn_core.errors import InputError
from msn_core.sensors.depth import single_channel
from msn_core.sensors.files import read_mask, read_picture

# AM-XD (Table I): how each set's name is spelt in paths, and its number of training and test scenes.
AM_XD = {
    "DUTS": ("duts", 5000, 5000),
    "NJU2K": ("nju2k|njud|nju2000|njuds", 1485, 500),
    "NLPR": ("nlpr|rgbd1000", 700, 300),
    "DUT-RGBD": ("dut.?(rgbd|lf.?depth|d)", 800, 400),
    "SIP": ("sip", 0, 921),
    "STERE": ("stereo?(1000)?|ssb", 0, 1000),
    "VT821": ("vt.?821", 0, 821),
    "VT1000": ("vt.?(1000|1k)", 0, 1000),
    "VT5000": ("vt.?(5000|5k)", 2500, 2500),
    "VDT-2048": ("vdt(.?2048)?", 1048, 1000),
}
# A folder's role, by a word in its name. The first that fits wins, so depth_images is depth.
_ROLES = {
    MASK: "gts?|masks?|ground.?truths?|labels?",
    "depth": "d|depths?",
    "thermal": "t|thermal|ir|infrared",
    "rgb": "rgb|v|visible|images?|imgs?|left|colou?r",
}
_BY_PRODUCTS = "edges?|bound(ary)?|contours?|right|raw"
_SPLITS = {"train": r"train\w*|tr", "test": r"test\w*|te"}
POLARITY_SAMPLE = 60


class Found(NamedTuple):
    name: str
    split: str  # Empty where the paths do not say.
    folders: dict[str, Path]


def _has_word(text: str, pattern: str) -> bool:
    return re.search(rf"(?<![a-z0-9])({pattern})(?![a-z0-9])", text.lower()) is not None


def discover(root: Path) -> Iterator[Found]:
    """Each folder below `root` that holds a folder of masks and at least one camera's."""
    if not root.is_dir():
        raise InputError(f"{root} is not a folder")
    visited = set()
    for parent, names, _ in os.walk(root, followlinks=True):
        folder = Path(parent)
        names[:] = [] if folder.resolve() in visited else sorted(n for n in names if not n.startswith((".", "__")))
        visited.add(folder.resolve())
        roles: dict[str, list[Path]] = {}
        for name in names:
            role = next((role for role, words in _ROLES.items() if _has_word(name, words)), None)
            if role and not _has_word(name, _BY_PRODUCTS):
                roles.setdefault(role, []).append(folder / name)
        if MASK in roles and len(roles) > 1:
            names.clear()
            if twins := next((paths for paths in roles.values() if len(paths) > 1), None):
                raise InputError(f"{' and '.join(map(str, twins))} could both be the same thing; move one away")
            parts = [root.resolve().name, *folder.relative_to(root).parts][::-1]
            yield Found(*_identify(parts), {role: roles[role][0] for role in reversed(_ROLES) if role in roles})


def _identify(parts: list[str]) -> tuple[str, str]:
    """A set's name and split, from the names of its folder and of those above it."""
    known = next((name for part in parts for name, (spelt, *_) in AM_XD.items() if _has_word(part, spelt)), None)
    split = next((name for part in parts for name, words in _SPLITS.items() if _has_word(part, words)), "")
    if known:
        return known, split if AM_XD[known][1] else "test"
    own = next((part for part in parts if not re.fullmatch("|".join(_SPLITS.values()), part.lower())), "own")
    return own, split or "train"


def depth_is_near_dark(scenes: list[Mapping[str, Path]]) -> bool:
    """Copies of one set differ in this. Salient objects are mostly nearer than their surround, which tells."""
    votes = []
    for files in scenes[:: max(1, len(scenes) // POLARITY_SAMPLE)]:
        depth = single_channel(read_picture(files["depth"], files.values()))
        inside = cv2.resize(read_mask(files[MASK], files.values()), depth.shape[::-1]) > 127
        if depth.dtype == np.uint8 and 0 < inside.mean() < 1:
            votes.append(depth[inside].mean() < depth[~inside].mean())
    return sum(map(bool, votes)) > len(votes) / 2
