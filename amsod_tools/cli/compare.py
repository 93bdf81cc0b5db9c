from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from amsod_tools.cli.evaluate import Row, with_progress
from amsod_tools.cli.shared import Device, markdown_table
from msn_core import InputError, Predictor
from msn_core.data.sets import LabelledSet, find_sets, open_set
from msn_core.model.checkpoint import Checkpoint


def compare(
    data: Annotated[Path, typer.Argument(help="A folder with RGB, D, T and GT, or one of sets as <set>/test/...")],
    variants: Annotated[list[Path], typer.Argument(help="For each variant, a folder with one run for each seed.")],
    device: Device = "auto",
    limit: Annotated[int, typer.Option(min=2, help="Score about this many scenes of each set.")] = 200,
) -> None:
    """Give the first variant's S-measure, and how much each other variant gains on it, with 95% intervals."""
    runs = [sorted(folder.glob("*/model.safetensors")) for folder in variants]
    if len(variants) < 2 or len(runs[0]) < 2:
        raise InputError("give two or more folders, each with two or more runs, as in FOLDER/0/model.safetensors")
    for folder, models in zip(variants, runs, strict=True):
        if [model.parent.name for model in models] != [model.parent.name for model in runs[0]]:
            raise InputError(f"the runs in {folder} must have the same names as those in {variants[0]}")
    cameras = Checkpoint.open(runs[0][0]).config.modalities
    if odd := [model for models in runs for model in models if Checkpoint.open(model).config.modalities != cameras]:
        raise InputError(f"{odd[0]} has other cameras than {runs[0][0]}")
    sets = [open_set(folder, cameras) for folder in find_sets(data, "test")]
    if small := [labelled.folder for labelled in sets if len(labelled.scenes) < 2]:
        raise InputError(f"{small[0]} has one scene, and an interval needs at least two")
    names = [str(folder) for folder in variants]
    print(markdown_table([row for labelled in sets for row in _rows(labelled, names, runs, device, limit)]))


def _rows(data: LabelledSet, names: list[str], runs: list[list[Path]], device: str, limit: int) -> Iterator[Row]:
    from msn_core.evaluation.comparison import difference
    from msn_core.evaluation.hardships import measure_scenes

    def opened(model: Path) -> Predictor:
        return Predictor(str(model), device, eager=True)  # Exporting it would take longer than scoring it.

    figures = [[measure_scenes(opened(model), data, with_progress(data, limit)) for model in models] for models in runs]
    for condition, subset in figures[0][0]:
        first, *others = (np.array([run[condition, subset]["S"] for run in variant]) for variant in figures)
        gains = ("{:+.3f} ± {:.3f}".format(*difference(first, other)) for other in others)
        yield {"set": data.name, "condition": condition, "cameras": ",".join(subset)} | dict(
            zip(names, (round(float(first.mean()), 3), *gains), strict=True)
        )
