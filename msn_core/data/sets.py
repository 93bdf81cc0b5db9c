"""Labelled sets: folders that hold `{RGB,D,T,GT}/<stem>.<ext>`, or a manifest."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from msn_core.data.folders import pair_folders
from msn_core.data.manifest import MANIFEST, read_manifest
from msn_core.data.split import split_scenes
from msn_core.errors import InputError
from msn_core.modalities import Subset
from msn_core.sensors.files import read_mask, read_picture
from msn_core.sensors.view import Array

FOLDERS = {"rgb": "RGB", "depth": "D", "thermal": "T"}
MASK = "mask"

Cut = Literal["all", "train", "val"]


@dataclass(frozen=True)
class LabelledSet:
    folder: Path
    labels: str
    modalities: Subset
    scenes: dict[str, dict[str, Path]]  # By stem: a file for each modality, and one for MASK.
    near_dark: bool = False  # Its 8-bit depth is dark where it is near.

    @property
    def name(self) -> str:
        folder = self.folder.resolve()
        return folder.parent.name if folder.name in ("train", "test") else folder.name

    def read(self, role: str, files: Mapping[str, Path]) -> Array:
        return read_role(role, files[role], files.values(), self.near_dark)

    def spread(self, count: int) -> list[dict[str, Path]]:
        """About `count` scenes, evenly spread."""
        return list(self.scenes.values())[:: max(1, len(self.scenes) // count)]


def read_role(role: str, path: Path, scene: Iterable[Path], near_dark: bool) -> Array:
    picture = read_mask(path, scene) if role == MASK else read_picture(path, scene)
    return 255 - picture if near_dark and role == "depth" and picture.dtype == np.uint8 else picture


def has_labels(folder: Path, labels: str = "GT") -> bool:
    return (folder / labels).is_dir() or (labels == "GT" and (folder / MANIFEST).is_file())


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


def find_sets(data: Path, split: str) -> list[Path]:
    """The folders that have masks: `data` itself, its `split`, or the `split` of each set inside it."""
    for folders in ([data], [data / split], sorted(data.glob(f"*/{split}"))):
        if found := [folder for folder in folders if has_labels(folder)]:
            return found
    raise InputError(f"{data} has no GT folder of masks, no {split}/GT and no <set>/{split}/GT")


def open_set(folder: Path, modalities: Sequence[str], *, cut: Cut = "all", labels: str = "GT") -> LabelledSet:
    """`val` is a fixed cut of the scenes, which may be empty, and `train` is those apart from it."""
    if labels == "GT" and (folder / MANIFEST).is_file():
        scenes, near_dark = read_manifest(folder)
    else:
        near_dark = False
        scenes, problems = pair_folders({**camera_folders(folder, modalities), MASK: folder / labels})
        if problems:
            raise InputError(problems[0] + (f" (and {len(problems) - 1} more)" if len(problems) > 1 else ""))
    roles = next(iter(scenes.values()))
    cameras = tuple(name for name in modalities if name in roles)
    if not cameras or MASK not in roles:
        raise InputError(f"each scene in {folder / MANIFEST} needs a mask and one of {', '.join(modalities)}")
    if cut != "all":
        train, validation = split_scenes({stem: files[cameras[0]] for stem, files in scenes.items()})
        scenes = {stem: scenes[stem] for stem in (validation if cut == "val" else train)}
    return LabelledSet(folder, labels, cameras, scenes, near_dark)
