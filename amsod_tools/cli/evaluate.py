import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from amsod_tools.cli.shared import Device, JsonFile, Modalities, Model, ProgressBar, markdown_table, some_cameras
from amsod_tools.overwriting import Outputs, deciding
from msn_core import InputError, Predictor
from msn_core.data.folders import pair_folders
from msn_core.data.sets import MASK, LabelledSet, find_sets, open_set
from msn_core.evaluation.protocol import PAPER_POOLED, PAPER_SAME_SCENES, pool
from msn_core.evaluation.scoring import score_maps, score_model
from msn_core.modalities import subsets_of

Row = dict[str, Any]
FIGURES = ("precision-recall", "subsets", "embedding")


def evaluate(
    data: Annotated[Path, typer.Argument(help="A folder with RGB, D, T and GT, or one of sets as <set>/<split>/...")],
    model: Model = "auto",
    device: Device = "auto",
    sets: Annotated[str | None, typer.Option(help="Only these sets, such as DUTS,MM5.")] = None,
    split: Annotated[str, typer.Option(help="test, or val for the cut that training leaves out.")] = "test",
    modalities: Modalities = None,
    pooled: Annotated[
        bool, typer.Option("--pooled", help="Add the paper's sole and joint modes, and its figures.")
    ] = False,
    maps: Annotated[Path | None, typer.Option(help="Score this folder of maps instead, against DATA's masks.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Score about this many scenes of each set.")] = None,
    eager: Annotated[bool, typer.Option("--eager", help="Run PyTorch in fp32 instead of the tuned engine.")] = False,
    plots: Annotated[Path | None, typer.Option(help="Write each set's figures into this folder.")] = None,
    json_file: JsonFile = None,
) -> None:
    """Score every subset of each set's cameras on the same scenes, at the masks' full size. It prints Markdown."""
    if pooled and (modalities or maps):
        raise InputError("--pooled needs every subset of a model, so it cannot go with --modalities or --maps")
    outputs = Outputs("evaluate", data, maps or deciding({"model": model}), sets, split, modalities, limit)
    outputs.check(json_file)
    if maps:
        rows = [_score_maps(data, maps)]
    else:
        predictor = Predictor(model, device, eager=eager)
        opened = open_split(data, split, predictor, sets)
        rows = _score_sets(predictor, opened, modalities, limit, pooled, plots, outputs)
    if not rows:
        raise InputError(f"nothing in {data} has {modalities or 'scenes'} in its {split} split")
    print(markdown_table(rows))
    if pooled:
        print("\nThe paper's figures are for AM-XD. They compare with these only if DATA is all of AM-XD.")
    if json_file:
        outputs.write_text(json_file, json.dumps(rows, indent=1))


def open_split(data: Path, split: str, predictor: Predictor, sets: str | None = None) -> list[LabelledSet]:
    part = "train" if split == "val" else split
    folders = [data / name / part for name in sets.replace(",", " ").split()] if sets else find_sets(data, part)
    return [open_set(folder, predictor.modalities, cut="val" if split == "val" else "all") for folder in folders]


def _score_maps(data: Path, maps: Path) -> Row:
    scenes, problems = pair_folders({MASK: data / "GT" if (data / "GT").is_dir() else data, "map": maps})
    if problems:
        raise InputError(problems[0])
    return {"maps": str(maps), **score_maps(scenes.values()).result()}


def _score_sets(
    predictor: Predictor,
    sets: list[LabelledSet],
    modalities: str | None,
    limit: int | None,
    pooled: bool,
    plots: Path | None,
    outputs: Outputs,
) -> list[Row]:
    if plots:
        from msn_core.evaluation.plots import plot_embedding, plot_precision_recall, plot_subsets

        outputs.check(*(plots / f"{data.name}-{figure}.png" for data in sets for figure in FIGURES))
    wanted = None if modalities is None else some_cameras(modalities, predictor.modalities)
    by_set, rows = {}, []
    for data in sets:
        subsets = [subset for subset in subsets_of(data.modalities) if wanted in (None, subset)]
        if not (subsets and data.scenes):
            continue
        by_set[data.name] = scores = score_model(predictor, data, subsets, with_progress(data, limit))
        paper = PAPER_SAME_SCENES if pooled and data.name == "VDT-2048" else {}
        rows += [_row(data.name, ",".join(subset), found.result(), paper) for subset, found in scores.items()]
        if plots:
            curves, grid, embedding = (plots / f"{data.name}-{figure}.png" for figure in FIGURES)
            with outputs.writing(curves) as draft:
                plot_precision_recall(scores, draft)
            with outputs.writing(grid) as draft:
                plot_subsets(predictor, data, draft)
            if len(data.modalities) > 1:
                with outputs.writing(embedding) as draft:
                    plot_embedding(predictor, data, draft)
    if pooled:
        rows += [_row("all", cameras, found.result(), PAPER_POOLED) for cameras, found in pool(by_set).items()]
    return rows


def _row(name: str, cameras: str, figures: Row, paper: dict[str, tuple[float, float]]) -> Row:
    beside = zip(("paper's MAE", "paper's mean F"), paper.get(cameras, ()), strict=False)
    return {"set": name, "cameras": cameras, **figures, **dict(beside)}


def with_progress(data: LabelledSet, limit: int | None) -> Iterator[dict[str, Path]]:
    scenes = data.spread(limit or len(data.scenes))
    with ProgressBar() as progress:
        for done, files in enumerate(scenes):
            progress(data.name, done, len(scenes))
            yield files
