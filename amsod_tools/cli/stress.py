import json
from pathlib import Path
from typing import Annotated

import typer

from amsod_tools.cli.evaluate import open_split, with_progress
from amsod_tools.cli.shared import Device, JsonFile, Model, markdown_table
from amsod_tools.overwriting import Outputs, deciding
from msn_core import Predictor

GROUNDS = ("gravel", "grass", "brick")


def stress(
    data: Annotated[Path, typer.Argument(help="A folder with RGB, D, T and GT, or one of sets as <set>/<split>/...")],
    model: Model = "auto",
    device: Device = "auto",
    split: Annotated[str, typer.Option(help="test, or val for the cut that training leaves out.")] = "test",
    limit: Annotated[int, typer.Option(min=1, help="Score about this many scenes of each set.")] = 200,
    json_file: JsonFile = None,
) -> None:
    """Score a model with its cameras turned, blinded, broken or out of line, and on bare ground."""
    import skimage.data

    from msn_core.evaluation.hardships import marked_share, score_hardships

    outputs = Outputs("stress", data, deciding({"model": model}), split, limit)
    outputs.check(json_file)
    predictor, rows = Predictor(model, device), []
    for labelled in open_split(data, split, predictor):
        rows += score_hardships(predictor, labelled, with_progress(labelled, limit))
    for name in GROUNDS if "rgb" in predictor.modalities else ():
        marked = round(marked_share(predictor, getattr(skimage.data, name)()), 4)
        rows.append({"set": name, "condition": "bare ground", "cameras": "rgb", "marked": marked})
    print(markdown_table(rows))
    if json_file:
        outputs.write_text(json_file, json.dumps(rows, indent=1))
