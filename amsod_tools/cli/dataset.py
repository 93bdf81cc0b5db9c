import random
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from amsod_tools.cli.shared import ProgressBar, complain, markdown_table
from amsod_tools.overwriting import Outputs
from msn_core import InputError
from msn_core.data.discover import AM_XD, Found, depth_is_near_dark, discover
from msn_core.data.folders import pair_folders
from msn_core.data.manifest import MANIFEST, Scenes, manifest_text
from msn_core.data.sets import MASK
from msn_core.sensors.files import read_mask

# A mask with more than this share of mid-grey pixels is not just soft at its edges.
MOST_GREY = 0.5


def dataset(
    root: Annotated[Path, typer.Argument(help="A folder with downloaded sets, or your own, anywhere inside it.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="Where to write <set>/<split>/manifest.json.")],
    seed: Annotated[int, typer.Option(help="For AM-XD's draw of 5,000 from DUTS-TR.")] = 0,
) -> None:
    """Write manifests that `train --data` and `evaluate` read, and compare the counts with AM-XD's."""
    found: dict[tuple[str, str], Found] = {}
    problems: list[str] = []
    for one in discover(root):
        where = one.folders[MASK].parent
        if not one.split:
            problems.append(f"{where} looks like {one.name}, but not which part; put it in train and test folders")
        elif (first := found.setdefault((one.name, one.split), one)) is not one:
            problems.append(f"{where} is left out: {first.folders[MASK].parent} is {one.name}'s {one.split} part")
    if not found and not problems:
        raise InputError(f"found no set in {root}: a set is a folder of masks (GT) beside one of pictures (RGB, D, T)")
    outputs = Outputs("dataset", root, seed)
    outputs.check(*(output / name / split / MANIFEST for name, split in found))
    rows: dict[tuple[str, str], dict[str, Any]] = {
        (name, split): {"set": name, "split": split, "found": 0, "AM-XD": count}
        for name, (_, *counts) in AM_XD.items()
        for split, count in zip(("train", "test"), counts, strict=True)
        if count
    }
    for (name, split), one in found.items():
        scenes = _usable_scenes(one, problems)
        if (name, split) == ("DUTS", "train") and len(scenes) > AM_XD[name][1]:
            scenes = {stem: scenes[stem] for stem in sorted(random.Random(seed).sample(sorted(scenes), AM_XD[name][1]))}
        row = rows.setdefault((name, split), {"set": name, "split": split})
        row |= {"found": len(scenes), "cameras": ",".join(role for role in one.folders if role != MASK)}
        if scenes:
            near_dark = "depth" in one.folders and depth_is_near_dark(list(scenes.values()))
            row["note"] = "depth is dark where near, and is inverted" if near_dark else ""
            folder = output / name / split
            outputs.write_text(folder / MANIFEST, manifest_text(folder, scenes, near_dark=near_dark))
    for problem in problems:
        complain(problem)
    print(markdown_table(list(rows.values())))
    raise typer.Exit(1 if problems else 0)


def _usable_scenes(one: Found, problems: list[str]) -> Scenes:
    scenes, unpaired = pair_folders(one.folders)
    problems += unpaired
    with ProgressBar() as progress:
        for done, (stem, files) in enumerate(list(scenes.items())):
            progress(f"{one.name} {one.split}", done, len(scenes))
            try:
                _check_mask(files[MASK])
            except InputError as error:
                problems.append(str(error))
                del scenes[stem]
    return scenes


def _check_mask(path: Path) -> None:
    mask = read_mask(path)
    if 0 < mask.max() < 128 or np.mean((mask > 32) & (mask < 223)) > MOST_GREY:
        raise InputError(f"{path} is ambiguous: it holds class numbers or greys, not 0 and 1 or 0 and 255")
