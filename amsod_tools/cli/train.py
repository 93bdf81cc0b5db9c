import json
import math
import time
from dataclasses import asdict, replace
from enum import Enum
from pathlib import Path
from typing import Annotated

import typer
from safetensors import SafetensorError

from amsod_tools.cli.shared import ProgressBar
from msn_core import InputError, ModelError, Predictor
from msn_core.model.checkpoint import Checkpoint
from msn_core.runtime.auto import choices


class Precision(str, Enum):
    fp32 = "fp32"
    bf16 = "bf16"
    fp16 = "fp16"


def train(
    data: Annotated[Path, typer.Option(help="A folder with RGB, D, T and GT, or one of sets as <set>/train/...")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The run's folder. A run that is there goes on.")],
    recipe: Annotated[str, typer.Argument(help="fast, accurate, paper, a YAML file, or a run's folder.")] = "fast",
    start: Annotated[
        str | None, typer.Option("--from", help="Start from this model's architecture and weights.")
    ] = None,
    steps: Annotated[int | None, typer.Option(min=1, help="Train for this many steps in all.")] = None,
    minutes: Annotated[
        float | None, typer.Option(min=0, help="Take fewer steps if need be, to end training in this time.")
    ] = None,
    overrides: Annotated[list[str] | None, typer.Option("--set", help="Change the recipe, as in seed=1.")] = None,
    precision: Annotated[Precision, typer.Option(help="bf16 is faster on recent CPUs and GPUs.")] = Precision.fp32,
    compiled: Annotated[
        bool, typer.Option("--compile", help="Use torch.compile: minutes to start, then faster.")
    ] = False,
    save_every: Annotated[float, typer.Option(min=0, help="Seconds between checkpoints.")] = 60,
) -> None:
    """Train a model into OUTPUT/model.safetensors. Run it under torchrun for several processes."""
    from msn_core.evaluation.scoring import validation_accuracy
    from msn_core.training.recipe import load_recipe
    from msn_core.training.stages import runs_left
    from msn_core.training.trainer import Trainer

    deadline = math.inf if minutes is None else time.monotonic() + 60 * minutes
    first = Checkpoint.open(next(choices(start, "cpu")).name) if start else None
    architecture = [f"model={json.dumps(asdict(first.config))}"] if first else []
    plan = load_recipe(recipe, [*architecture, *(overrides or ()), *([f"steps={steps}"] if steps else ())])
    if not plan.turns:  # The other variants would not be trained, and would drift.
        plan = plan.model_copy(update={"model": replace(plan.model, variants={})})
    if minutes is not None and plan.stages and not first:
        raise InputError("--minutes cannot be shared among a recipe's stages; set their steps, or --set stages=[]")
    for run in runs_left(plan, output, first):
        trainer = Trainer(run.recipe, data, run.folder, start=run.start, precision=precision.value)
        if minutes is not None and trainer.accelerator.num_processes > 1:
            raise InputError("--minutes is for one process, because several must agree on their steps; use --steps")
        leads = trainer.accelerator.is_main_process
        if leads:
            scenes = sum(len(source.data.scenes) for source in trainer.sources)
            stage = "" if run.folder == output else f" {run.folder.name}"
            where = f"on {trainer.accelerator.device}, from step {trainer.step}"
            print(f"training{stage} on {scenes} scenes, {where}", flush=True)
        with ProgressBar() as progress:
            try:
                report = progress if leads else lambda *_: None
                checkpoint = trainer.run(report, compiled=compiled, save_every=save_every, deadline=deadline)
            except SafetensorError as error:  # It is not an OSError, even for a full disk.
                raise ModelError(f"cannot write to or read {output} ({error}); the last checkpoint is kept") from None
        if run.folder != output:
            del trainer  # Or its pictures and network would stay in memory beside the next one's.
    trainer.accelerator.end_training()
    if leads:
        # Not the sets that a model labelled, which would only measure agreement with that model.
        labelled = [source.data.folder for source in trainer.sources if source.data.labels == "GT"]
        accuracy, *others = (
            validation_accuracy(Predictor(model, eager=not plan.model.frozen_backbone), labelled)
            for model in (str(checkpoint.path), *(f"{checkpoint.path}@{name}" for name in plan.model.variants))
        )
        variants = dict(zip(plan.model.variants, others, strict=True))
        replace(checkpoint, accuracy=accuracy, variant_accuracy=variants).rewrite()
        print(f"wrote {checkpoint.path} after {trainer.step} steps; validation S-measure: {json.dumps(accuracy)}")
