"""Labelled sets, laid out as `<root>/<set>/<split>/{RGB,D,T,GT}/<stem>.<ext>`."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from msn_core.data.folders import pair_folders
from msn_core.errors import InputError
from msn_core.modalities import Subset

FOLDERS = {"rgb": "RGB", "depth": "D", "thermal": "T"}
MASK = "mask"
VALIDATION_ONE_IN = 25


@dataclass(frozen=True)
class LabelledSet:
    name: str
    modalities: Subset
    scenes: dict[str, dict[str, Path]]  # By stem: a file for each modality, and one for MASK.


def camera_folders(folder: Path, modalities: Sequence[str]) -> dict[str, Path]:
    """The subfolders that exist for these modalities: RGB, D, T or the modality's name, in any case."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    inside = {path.name.lower(): path for path in folder.iterdir() if path.is_dir()}
    found = {
        modality: inside[name]
        for modality in modalities
        for name in (modality, FOLDERS.get(modality, modality).lower())
        if name in inside
    }
    if not found:
        raise InputError(f"{folder} has none of the folders {', '.join(FOLDERS.get(m, m) for m in modalities)}")
    return found


def open_set(root: Path, name: str, split: str, modalities: Sequence[str], labels: str = "GT") -> LabelledSet:
    """Open a split. `val` is a fixed cut of the `train` folder, which `train` leaves out; it may be empty."""
    folder = root / name / ("train" if split == "val" else split)
    cameras = camera_folders(folder, modalities)
    scenes, problems = pair_folders({**cameras, MASK: folder / labels})
    if problems:
        raise InputError(problems[0] + (f" (and {len(problems) - 1} more)" if len(problems) > 1 else ""))
    if split in ("train", "val"):
        held_out = {stem for stem in scenes if zlib.crc32(stem.encode()) % VALIDATION_ONE_IN == 0}
        held_out = held_out if len(held_out) < len(scenes) else set()
        scenes = {stem: files for stem, files in scenes.items() if (stem in held_out) == (split == "val")}
    return LabelledSet(name, tuple(cameras), scenes)
