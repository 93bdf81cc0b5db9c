from typing import Annotated

import typer

from amsod_tools.cli.shared import Device, complain, markdown_table
from msn_core import ModelError, Predictor
from msn_core.model.backbone_file import backbone_file
from msn_core.model.checkpoint import Checkpoint
from msn_core.runtime.auto import LAST_RESORT, best_for, is_auto


def prepare(
    model: Annotated[str, typer.Argument(help="auto, fast, balanced, accurate, or a checkpoint's path.")] = "auto",
    device: Device = "auto",
) -> None:
    """Download what a model needs, fit it to this machine and time it, so that later starts are quick and offline."""
    name = next(iter(best_for(device))) if is_auto(model) else model
    names = [name, LAST_RESORT] if is_auto(model) else [name]
    checkpoint = Checkpoint.open(name)
    try:
        if checkpoint.config.frozen_backbone:
            backbone_file(checkpoint.config.backbone, checkpoint.backbone_sha256, download=True)
    except ModelError as error:
        if not is_auto(model):
            raise
        complain(f"going on with {LAST_RESORT}, not {name}: {error}")
        names.remove(name)
    print(markdown_table([_time(Predictor(name, device)) for name in names]))


def _time(predictor: Predictor) -> dict[str, str]:
    encode, decode = predictor.warm_up()
    first = predictor.modalities[0]
    return {
        "ready": predictor.name,
        "on": predictor.device,
        f"ms for {first}": f"{1000 * (encode[first] + decode[0]):.1f}",
        "ms for all cameras": f"{1000 * (sum(encode.values()) + decode[-1]):.1f}",
    }
