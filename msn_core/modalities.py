"""Names and kinds of cameras, and sets of them."""

import re
from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import Literal

from msn_core.errors import InputError

Kind = Literal["colour", "depth", "thermal", "other"]
USUAL_KINDS: dict[str, Kind] = {"rgb": "colour", "depth": "depth", "thermal": "thermal"}
CAMERAS = tuple(USUAL_KINDS)
# The camera that poses and homographies place the others against.
COLOUR = CAMERAS[0]

Subset = tuple[str, ...]


def parse_subset(names: object, known: Sequence[str] = CAMERAS) -> Subset:
    """Read `rgb,thermal`, `[Thermal, RGB]` or a list of names, into the order of `known`."""
    text = ",".join(map(str, names)) if isinstance(names, Iterable) and not isinstance(names, str) else str(names)
    given = re.findall(r"[^\s,+\[\]'\"]+", text.lower())
    for name in given:
        if name not in map(str.lower, known):
            raise InputError(f"unknown modality {name!r}; the valid names are {', '.join(known)}")
    return tuple(name for name in known if name.lower() in given)


def subsets_of(names: Sequence[str]) -> list[Subset]:
    """Every non-empty subset, smallest first."""
    return [subset for count in range(1, len(names) + 1) for subset in combinations(names, count)]
