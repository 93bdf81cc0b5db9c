"""Pairs pictures across folders by their file names."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from msn_core.errors import InputError

SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm")
_ROLE = re.compile(r"[-_. ](rgb|colou?r|left|vis|depth|d|thermal|t|ir|gt|mask|label)$")


class Pairing(NamedTuple):
    scenes: dict[str, dict[str, Path]]  # By the stem in the first folder, in natural order.
    problems: list[str]


def list_pictures(folder: Path) -> list[Path]:
    """A folder's pictures with numbers in order (2 before 10). Hidden and other files are left out."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder" if folder.exists() else f"{folder} does not exist")
    found = [path for path in folder.iterdir() if path.suffix.lower() in SUFFIXES and not path.name.startswith(".")]
    if not found:
        raise InputError(f"{folder} holds no pictures ({', '.join(SUFFIXES)})")
    return sorted(found, key=lambda path: re.sub(r"\d+", lambda number: number[0].zfill(20), path.name))


def pair_folders(folders: Mapping[str, Path]) -> Pairing:
    """Match by stem. If that pairs more, ignore letter case and endings such as `_depth` too."""
    listed = {role: list_pictures(folder) for role, folder in folders.items()}
    exact = _pair(folders, {role: [(path.stem, path) for path in paths] for role, paths in listed.items()})
    if not exact.problems:
        return exact
    loose = {role: [(_ROLE.sub("", path.stem.lower()), path) for path in paths] for role, paths in listed.items()}
    return max(exact, _pair(folders, loose), key=lambda pairing: len(pairing.scenes))


def _pair(folders: Mapping[str, Path], keyed: Mapping[str, list[tuple[str, Path]]]) -> Pairing:
    groups: dict[str, dict[str, list[Path]]] = {}
    for role, entries in keyed.items():
        for key, path in entries:
            groups.setdefault(key, {}).setdefault(role, []).append(path)
    pairing = Pairing({}, [])
    for group in groups.values():
        first = next(iter(group.values()))[0]
        if twins := next((paths for paths in group.values() if len(paths) > 1), None):
            pairing.problems.append(f"{' and '.join(map(str, twins))} have the same stem; keep one")
        elif missing := [str(folder) for role, folder in folders.items() if role not in group]:
            pairing.problems.append(f"{first} has no partner with the same stem in {' or '.join(missing)}")
        else:
            pairing.scenes[first.stem] = {role: paths[0] for role, paths in group.items()}
    return pairing
