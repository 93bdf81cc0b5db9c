"""Recipes that train in stages, and what lets an early stage be cheap."""

import shutil

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file

from msn_core.model.checkpoint import Checkpoint
from msn_core.model.weights import load_network
from msn_core.training.recipe import load_recipe, stages_of
from msn_core.training.stages import runs_left
from msn_core.training.trainer import Trainer

RECIPE = """
model:
  backbone: test_resnet
  sizes: {rgb: 64, depth: 64}
  widths: [4, 4, 8, 8, 8]
  decoder_widths: [8, 8, 16, 16]
pretrained: false
sets: {drawn: {}}
batch: {rgb: 2, "rgb,depth": 2}
steps: 3
learning_rate: 0.01
backbone_learning_rate: 0.01
weight_decay: 0.01
stages:
  - {model.decoder_widths: [4, 4, 8, 8], model.sizes: {rgb: 32, depth: 32}, fixed_levels: 2, fixed_statistics: true}
  - {model.decoder_widths: [4, 4, 8, 8], steps: 4}
"""


@pytest.fixture
def recipe(tmp_path):
    (tmp_path / "recipe.yaml").write_text(RECIPE)
    return str(tmp_path / "recipe.yaml")


def train(trainer, progress=lambda *_: None):
    return trainer.run(progress, compiled=False, save_every=0)


def test_a_run_killed_in_a_stage_goes_on_there_and_ends_as_an_unbroken_one_does(amsod, recipe, drawn, tmp_path):
    def kill(what, done, total, note):
        if (done, total) == (3, 4):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        for run in runs_left(load_recipe(recipe), tmp_path / "killed", None):
            train(Trainer(run.recipe, drawn, run.folder, start=run.start, precision="fp32"), kill)
    resumed = amsod("train", recipe, "--data", drawn, "-o", tmp_path / "killed").out
    assert "stage-1" not in resumed
    assert "stage-2 on 3 scenes, on cpu, from step 2" in resumed
    assert amsod("train", recipe, "--data", drawn, "-o", tmp_path / "whole").code == 0
    killed, whole = (load_file(tmp_path / name / "model.safetensors") for name in ("killed", "whole"))
    assert all(np.array_equal(killed[name], whole[name]) for name in whole)

    for stage in (tmp_path / "whole").glob("stage-*"):
        shutil.rmtree(stage)
    longer = amsod("train", tmp_path / "whole", "--data", drawn, "-o", tmp_path / "whole", "--steps", 4).out
    assert ("stage" in longer.partition("wrote")[0], "from step 3" in longer) == (False, True)


def test_a_widened_decoder_gives_the_same_maps_and_then_trains_its_new_channels(recipe, drawn, tmp_path):
    plan = load_recipe(recipe)
    narrow = train(Trainer(stages_of(plan)[1], drawn, tmp_path / "narrow", start=None, precision="fp32"))
    trainer = Trainer(plan, drawn, tmp_path / "wide", start=narrow, precision="fp32")
    pixels = torch.randint(256, (2, 64, 64, 3))
    with torch.no_grad():
        maps = [one.decode([one.encode("rgb", pixels)[0]]) for one in (load_network(narrow), trainer.network.eval())]
    torch.testing.assert_close(*maps)
    wide = load_network(train(trainer)).decoder
    assert wide.heads[0].weight[:, 4:].any()
    assert wide.blocks[0][0].weight[:4, 8:].any()


def test_fixed_levels_and_statistics_stay_as_they_were_and_the_rest_trains(recipe, drawn, tmp_path):
    trainer = Trainer(stages_of(load_recipe(recipe))[0], drawn, tmp_path / "run", start=None, precision="fp32")
    before = {name: value.clone() for name, value in trainer.network.extractor.state_dict().items()}
    after = load_network(train(trainer)).extractor.state_dict()
    changed = [name for name in before if not torch.equal(before[name], after[name])]
    for part in ("backbones.0.stages.", "gates."):
        assert {name.removeprefix(part)[0] for name in changed if name.startswith(part)} == set("234")
    assert not any("running" in name for name in changed)


def test_a_starting_model_takes_the_place_of_the_stages(recipe, tmp_path):
    start = Checkpoint.open("fast")
    assert [(run.folder, run.start) for run in runs_left(load_recipe(recipe), tmp_path, start)] == [(tmp_path, start)]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--set", "model.decoder_widths=[2, 2, 2, 2]"], "stage 2 would not fit"),
        (["--set", "stages=[{}, {model.backbone: resnet18}]"], "stage 1 would not fit"),
        (["--set", "stages=[{}, {stesp: 2}]"], "stage 2: stesp"),
        (["--set", "stages=[{modle.fusion: mean}]"], "no field 'modle.fusion'"),
        (["--minutes", 1], "--minutes cannot be shared"),
    ],
)
def test_what_would_stop_a_later_stage_is_refused_before_the_first(amsod, recipe, drawn, tmp_path, arguments, cause):
    code, _, (line,) = amsod("train", recipe, "--data", drawn, "-o", tmp_path / "run", *arguments)
    assert (code, cause in line, (tmp_path / "run").exists()) == (1, True, False)


def test_the_short_recipe_ends_with_the_papers_own_model(tmp_path):
    *stages, last = runs_left(load_recipe("paper-short"), tmp_path, None)
    assert last.recipe.model == load_recipe("paper").model
    assert not any(run.recipe.iou_loss or run.recipe.teacher for run in (*stages, last))
