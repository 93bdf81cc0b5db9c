import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from amsod_ros.cli.shared import Device, JsonFile, Modalities, Model, ProgressBar, markdown_table, some_cameras
from msn_core import InputError, Predictor
from msn_core.data.folders import pair_folders
from msn_core.data.sets import MASK, LabelledSet, open_set
from msn_core.modalities import subsets_of


def evaluate(
    data: Annotated[Path, typer.Argument(help="A folder with RGB, D, T and GT, or one of sets as <set>/<split>/...")],
    model: Model = "fast",
    device: Device = "auto",
    sets: Annotated[str | None, typer.Option(help="Only these sets, such as DUTS,MM5.")] = None,
    split: Annotated[str, typer.Option(help="test, or val for the cut that training leaves out.")] = "test",
    modalities: Modalities = None,
    maps: Annotated[
        Path | None, typer.Option(help="Score this folder of maps instead, against the masks in DATA.")
    ] = None,
    limit: Annotated[
        int | None, typer.Option(min=1, help="Score about this many scenes of each set, evenly spread.")
    ] = None,
    eager: Annotated[bool, typer.Option("--eager", help="Run PyTorch in fp32 instead of the tuned engine.")] = False,
    json_file: JsonFile = None,
) -> None:
    """Score every subset of each set's cameras on the same scenes, at the masks' full size."""
    from msn_core.evaluation.scoring import score_maps, score_model

    rows: list[dict[str, Any]] = []
    if maps:
        scenes, problems = pair_folders({MASK: data / "GT" if (data / "GT").is_dir() else data, "map": maps})
        if problems:
            raise InputError(problems[0])
        rows.append({"maps": str(maps), **score_maps(scenes.values())})
    else:
        predictor = Predictor(model, device, eager=eager)
        wanted = None if modalities is None else some_cameras(modalities, predictor.modalities)
        for found in _find_sets(data, sets, split, predictor.modalities):
            subsets = [subset for subset in subsets_of(found.modalities) if wanted in (None, subset)]
            scores = score_model(predictor, _with_progress(found, limit), subsets) if subsets and found.scenes else {}
            rows += [{"set": found.name, "cameras": subset, **figures} for subset, figures in scores.items()]
    if not rows:
        raise InputError(f"nothing in {data} has {modalities or 'scenes'} in its {split} split")
    print(markdown_table(rows))
    if json_file:
        json_file.write_text(json.dumps(rows, indent=1))


def _find_sets(data: Path, names: str | None, split: str, modalities: tuple[str, ...]) -> list[LabelledSet]:
    folder = "train" if split == "val" else split
    if (data / "GT").is_dir():
        return [open_set(data.parent, data.name, "", modalities)]
    if (data / folder / "GT").is_dir():
        return [open_set(data.parent, data.name, split, modalities)]
    chosen = (
        names.replace(",", " ").split() if names else sorted(path.parts[-3] for path in data.glob(f"*/{folder}/GT"))
    )
    if not chosen:
        raise InputError(f"{data} has no GT folder of masks, and no <set>/{folder}/GT")
    return [open_set(data, name, split, modalities) for name in chosen]


def _with_progress(found: LabelledSet, limit: int | None) -> Iterator[dict[str, Path]]:
    scenes = list(found.scenes.values())[:: max(1, len(found.scenes) // limit) if limit else 1]
    with ProgressBar() as progress:
        for done, files in enumerate(scenes):
            progress(found.name, done, len(scenes))
            yield files
