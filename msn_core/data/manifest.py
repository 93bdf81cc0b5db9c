"""Manifests, which let a set stay where and as it was downloaded."""

import json
import os
from collections.abc import Mapping
from pathlib import Path

from msn_core.errors import InputError

MANIFEST = "manifest.json"
FORMAT_VERSION = 1

Scenes = dict[str, dict[str, Path]]


def write_manifest(folder: Path, scenes: Mapping[str, Mapping[str, Path]], *, near_dark: bool) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / MANIFEST).write_text(manifest_text(folder, scenes, near_dark=near_dark))


def manifest_text(folder: Path, scenes: Mapping[str, Mapping[str, Path]], *, near_dark: bool) -> str:
    """Paths are relative to the manifest's folder, so the two can move together."""
    here = folder.resolve()
    listed = {
        stem: {role: os.path.relpath(path.parent.resolve() / path.name, here) for role, path in files.items()}
        for stem, files in scenes.items()
    }
    about = {"format": FORMAT_VERSION, "depth_near": "dark" if near_dark else "bright", "scenes": listed}
    return json.dumps(about, indent=1)


def read_manifest(folder: Path) -> tuple[Scenes, bool]:
    """The scenes, and whether their 8-bit depth is dark where it is near."""
    path, here = folder / MANIFEST, folder.resolve()
    advice = "correct it, or write it again with `amsod dataset`"
    try:
        about = json.loads(path.read_bytes())
        version = str(about["format"])
        if version.isdecimal() and int(version) > FORMAT_VERSION:
            raise InputError(f"{path} was written by a newer amsod; upgrade amsod to use it")
        if version != str(FORMAT_VERSION):
            raise InputError(f"{path}: format must be {FORMAT_VERSION}, not {about['format']!r}")
        if (near := str(about["depth_near"]).strip().lower()) not in ("dark", "bright"):
            raise InputError(f"{path}: depth_near must be dark or bright, not {about['depth_near']!r}")
        scenes = {stem: {role: here / name for role, name in files.items()} for stem, files in about["scenes"].items()}
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"{path} has no {error}; {advice}") from None
    except ValueError as error:
        raise InputError(f"{path} is not valid JSON ({error}); {advice}") from None
    except (TypeError, AttributeError):
        raise InputError(f"{path} needs `scenes`, each with a path for each role; {advice}") from None
    if len({frozenset(files) for files in scenes.values()}) != 1:
        raise InputError(f"{path} needs at least one scene, and the same roles in every scene")
    return scenes, near == "dark"
