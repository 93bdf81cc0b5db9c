"""Tunes a model on labelled scenes, within a time."""

import json
import shutil
from dataclasses import asdict, replace
from pathlib import Path

from safetensors.numpy import load_file

from msn_core.data.manifest import write_manifest
from msn_core.data.sampler import Source
from msn_core.data.sets import LabelledSet
from msn_core.model.checkpoint import Checkpoint, sha256
from msn_core.training.recipe import STATE, load_recipe
from msn_core.training.sources import fingerprint
from msn_core.training.trainer import Progress, Trainer

SAVE_EVERY = 15.0


def tune(start: Checkpoint, data: LabelledSet, run: Path, deadline: float, progress: Progress) -> Path:
    """The same labels and model go on from where they stopped. Others start afresh, from `start`."""
    config = start.config.varied()
    folder = run / "training" / f"{fingerprint([Source(data, 1, 0)])}-{sha256(start.path)[:8]}-{config.size}"
    for outdated in set(folder.parent.glob("*")) - {folder}:
        shutil.rmtree(outdated)
    write_manifest(folder / "scenes", data.scenes, near_dark=False)
    if (folder / STATE).exists():
        recipe = load_recipe(str(folder))
    else:
        recipe = load_recipe("adapt", [f"model={json.dumps(asdict(config))}"])
    trainer = Trainer(recipe, folder / "scenes", folder, start=start, precision="fp32")
    trained = trainer.run(progress, compiled=False, save_every=SAVE_EVERY, deadline=deadline)
    # Agreement with a teacher is no accuracy, so `target_fps` goes on ranking cameras as it did.
    replace(trained, path=run / "model.safetensors", accuracy=start.accuracy).write(load_file(trained.path))
    return run / "model.safetensors"
