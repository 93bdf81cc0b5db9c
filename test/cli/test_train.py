import json
import os
import shutil
import subprocess
import sys
from copy import deepcopy
from itertools import pairwise

import cv2
import numpy as np
import pytest
import torch
import yaml
from safetensors.numpy import load_file, save_file

from msn_core import Predictor
from msn_core.data.sampler import Sampler, Shares, Source
from msn_core.data.sets import open_set
from msn_core.data.simulate import lone_shape
from msn_core.modalities import CAMERAS, subsets_of
from msn_core.model.checkpoint import Checkpoint
from msn_core.model.config import ModelConfig
from msn_core.model.msn import MSN
from msn_core.model.weights import load_ranges, own_tensors
from msn_core.sensors.files import write_png
from msn_core.training import RECIPES
from msn_core.training.batches import as_tensors, collate
from msn_core.training.feed import feed
from msn_core.training.recipe import load_recipe
from msn_core.training.teacher import Teacher
from msn_core.training.trainer import Trainer
from support import scenes

RECIPE = """
model:
  backbone: mobilenetv4_conv_small
  sizes: {rgb: 64, depth: 64, thermal: 64, nir: 64}
  widths: [4, 4, 8, 8, 8]
  decoder_widths: [4, 4, 8, 8]
pretrained: false
sets: {drawn: {}}
batch: {rgb: 1, "depth,thermal": 1, "rgb,nir": 1}
steps: 6
learning_rate: 0.05
backbone_learning_rate: 0.01
weight_decay: 0.01
"""

TWO_PROCESSES = """
import sys
from pathlib import Path
import torch
from msn_core.training.recipe import load_recipe
from msn_core.training.trainer import Trainer
recipe, data, out = sys.argv[1:]
trainer = Trainer(load_recipe(recipe, ["method=paper"]), Path(data), Path(out), start=None, precision="fp32")
trainer.run(lambda *_: None, compiled=False, save_every=60)
torch.save(dict(trainer.network.named_parameters()), f"{out}/{trainer.accelerator.process_index}.pt")
"""


def at_side(side):
    return ModelConfig(backbone="resnet18", sizes=dict.fromkeys(CAMERAS, side), widths=[4] * 5, decoder_widths=[4] * 4)


@pytest.fixture
def recipe(drawn, tmp_path):
    shutil.copytree(drawn / "RGB", drawn / "NIR")
    (tmp_path / "recipe.yaml").write_text(RECIPE)
    return tmp_path / "recipe.yaml"


@pytest.fixture
def teacher(tmp_path, monkeypatch):
    """An untrained ViT model, with its backbone in a folder."""
    sizes = {"rgb": 56}
    network = MSN(ModelConfig(backbone="vit_small_patch14_dinov2", sizes=sizes, widths=[4] * 5, decoder_widths=[4] * 4))
    frozen = network.extractor.backbones[0].frozen.state_dict()
    save_file({name: value.numpy() for name, value in frozen.items()}, tmp_path / "model.safetensors")
    monkeypatch.setenv("AMSOD_BACKBONE_DIR", str(tmp_path))
    Checkpoint(tmp_path / "teacher.safetensors", network.config).write(own_tensors(network))
    return tmp_path / "teacher.safetensors"


@pytest.mark.parametrize(("optimiser", "taught"), [("adamw", False), ("muon", False), ("muon", True)])
def test_a_killed_run_ends_as_an_unbroken_one_does(amsod, recipe, drawn, tmp_path, request, optimiser, taught):
    teacher = request.getfixturevalue("teacher") if taught else ""
    recipe.write_text(f"{RECIPE}optimiser: {optimiser}\nteacher: '{teacher}'\nblended: {taught / 2}")

    def kill(what, done, total, note):
        if (what, done) == ("training", 4):
            raise KeyboardInterrupt

    data = drawn.parents[1]
    with pytest.raises(KeyboardInterrupt):
        Trainer(load_recipe(str(recipe)), data, tmp_path / "killed", start=None, precision="fp32").run(
            kill, compiled=False, save_every=0
        )
    assert "from step 3" in amsod("train", recipe, "--data", data, "-o", tmp_path / "killed").out
    assert amsod("train", recipe, "--data", data, "-o", tmp_path / "whole").code == 0
    killed, whole = (load_file(tmp_path / name / "model.safetensors") for name in ("killed", "whole"))
    assert all(np.array_equal(killed[name], whole[name]) for name in whole)

    fourth = Predictor(tmp_path / "whole/model.safetensors", eager=True)
    assert fourth(nir=np.zeros((30, 40), np.uint8)).shape == (30, 40)
    assert (
        "another seed"
        in amsod("train", recipe, "--data", data, "-o", tmp_path / "whole", "--set", "seed=1").complaints[0]
    )


def test_a_teacher_changes_what_is_learnt_but_adds_nothing_to_the_model(amsod, recipe, drawn, tmp_path, teacher):
    for name, value in (("alone", "''"), ("taught", teacher)):
        amsod("train", recipe, "--data", drawn, "-o", tmp_path / name, "--steps", 3, "--set", f"teacher={value}")
    alone, taught = (load_file(tmp_path / name / "model.safetensors") for name in ("alone", "taught"))
    assert alone.keys() == taught.keys()
    assert not np.array_equal(alone["fusions.4.value.weight"], taught["fusions.4.value.weight"])


def test_a_teacher_relabels_only_the_colour_scenes_that_it_blends(drawn, teacher):
    source, slots = Source(open_set(drawn, CAMERAS), 1, 1), [("rgb", "depth"), ("thermal",), *[("rgb",)] * 4]
    scenes = [as_tensors(scene) for scene in Sampler([source], slots, at_side(64), seed=0, plain=False).batch(0)]
    given = collate(scenes, ("thermal", "rgb", "depth")).on("cpu")
    taught = Teacher(str(teacher), 0.5, torch.device("cpu")).teach(given, 0)

    def changed(before, after):
        return [not torch.equal(*pair) for pair in zip(before, after, strict=True)]

    assert changed(given.masks, taught.masks) == [False, True, True, False, False, False]
    assert changed(given.cameras["rgb"].pixels, taught.cameras["rgb"].pixels) == [True, True, False, False, False]
    assert len(taught.hints) == 4


def test_batches_drawn_by_workers_are_those_drawn_without_them(drawn):
    sampler = Sampler([Source(open_set(drawn, CAMERAS), 1, 1)], [("rgb",), CAMERAS], at_side(64), seed=0, plain=False)

    def draw(step):
        return sampler.config, [as_tensors(scene) for scene in sampler.batch(step)]

    sampler.decode_all(2)
    here, there = (list(feed(draw, range(3, 8), workers, torch.device("cpu"))) for workers in (0, 2))
    assert len(here) == 5
    torch.testing.assert_close([batch for _, batch in here], [batch for _, batch in there], rtol=0, atol=0)


def test_a_run_with_no_time_ends_early_and_says_after_how_many_steps(amsod, recipe, drawn, tmp_path):
    assert "after 2 steps" in amsod("train", recipe, "--data", drawn, "-o", tmp_path / "run", "--minutes", 0).out


def test_training_leaves_the_callers_arithmetic_alone(amsod, recipe, drawn, tmp_path):
    assert amsod("train", recipe, "--data", drawn.parents[1], "-o", tmp_path / "run", "--steps", 1).code == 0
    assert sys.float_info.min / 2 > 0


def test_a_fine_tuning_run_goes_on_from_its_folder_alone(amsod, drawn, tmp_path):
    def train(out, steps, *arguments):
        return amsod("train", *arguments, "--data", drawn, "-o", tmp_path / out, "--steps", steps).code

    start = "--from", "fast", "--set", "batch={rgb: 2}", "--set", "pretrained=false", "--set", "teacher=''"
    assert train("run", 1, *start) == train("run", 2, tmp_path / "run") == train("unbroken", 2, *start) == 0
    resumed, unbroken = (load_file(tmp_path / name / "model.safetensors") for name in ("run", "unbroken"))
    assert all(np.array_equal(resumed[key], unbroken[key]) for key in unbroken)


def test_a_finished_run_is_only_ever_continued_as_the_same_run(amsod, recipe, drawn, tmp_path):
    run = tmp_path / "run"

    def train(*arguments, data=drawn, out=run):
        return amsod("train", recipe, "--data", data, "-o", out, "--steps", 2, *arguments)

    assert train().code == 0
    shutil.copy(run / "model.safetensors", tmp_path / "model.safetensors")
    moved = shutil.copytree(drawn, tmp_path / "moved")
    assert train(data=moved).code == 0
    model = (run / "model.safetensors").read_bytes()
    shutil.copy(moved / "GT/scene0.png", moved / "GT/scene1.png")
    for outcome, cause in (
        (train(data=moved), "another data"),
        (train("--set", "weight_decay=0"), "another weight_decay"),
        (train("--from", tmp_path / "model.safetensors"), "another starting model"),
        (train("--steps", 1), "has done 2 steps"),
        (train(out=tmp_path), "from no run"),
    ):
        assert (outcome.code, cause in outcome.complaints[-1]) == (1, True)
    assert (run / "model.safetensors").read_bytes() == model


def test_a_run_that_failed_before_its_first_step_does_not_hold_the_folder(amsod, recipe, drawn, tmp_path):
    arguments = "train", recipe, "--data", drawn, "-o", tmp_path / "run", "--steps", 1
    assert (amsod(*arguments, "--set", "teacher=acurate").code, amsod(*arguments).code) == (1, 0)


def test_a_set_with_no_object_in_any_mask_is_refused(amsod, recipe, drawn, tmp_path):
    for path in (drawn / "GT").iterdir():
        cv2.imwrite(str(path), np.zeros((120, 160), np.uint8))
    code, _, (line,) = amsod("train", recipe, "--data", drawn, "-o", tmp_path / "run")
    assert (code, "every mask" in line, (tmp_path / "run").exists()) == (1, True, False)


@pytest.mark.parametrize("is_video", [True, False])
def test_frames_of_a_video_are_split_by_stretch_and_stills_by_name(tmp_path, is_video):
    wide = cv2.resize(np.random.default_rng(0).integers(256, size=(6, 60), dtype=np.uint8), (600, 60))
    for folder in ("RGB", "GT"):
        (tmp_path / folder).mkdir()
        for number in range(100):
            left = number if is_video else number * 137 % 500
            cv2.imwrite(str(tmp_path / folder / f"{number}.png"), wide[:, left : left + 80])
    train, validation = (sorted(map(int, open_set(tmp_path, CAMERAS, cut=cut).scenes)) for cut in ("train", "val"))
    if is_video:
        assert (train, validation) == (list(range(88)), [96, 97, 98, 99])
    else:
        assert sorted(train + validation) == list(range(100))
        assert validation[-1] - validation[0] > len(validation) > 1


def test_one_vit_run_gives_each_variant_and_what_int8_needs(amsod, drawn, tmp_path, teacher, monkeypatch):
    monkeypatch.setattr("msn_core.training.trainer.CALIBRATION_PICTURES", 4)
    small = {"sizes": {"rgb": 56, "thermal": 64}, "light_cameras": ["thermal"]}
    model = {"backbone": "vit_small_patch14_dinov2", "sizes": {"rgb": 84, "thermal": 56}, "fusion": "pixel"}
    model |= {"light_backbone": "mobilenetv4_conv_small", "variants": {"small": small}, "context_blocks": 1}
    fields = yaml.safe_load(RECIPE)
    fields |= {"model": fields["model"] | model, "batch": {"rgb,thermal": 2}, "steps": 3, "light_steps": 1}
    fields["turns"] = [small | {"batch": {"thermal": 2, "rgb,thermal": 1}}]
    (tmp_path / "vit.yaml").write_text(json.dumps(fields))
    trainer = Trainer(load_recipe(str(tmp_path / "vit.yaml")), drawn, tmp_path / "run", start=None, precision="fp32")
    history = [deepcopy(own_tensors(trainer.network))]
    path = trainer.run(
        lambda *_: history.append(deepcopy(own_tensors(trainer.network))), compiled=False, save_every=60
    ).path
    changed = [
        {name.split(".")[0] for name in before if not np.array_equal(before[name], after[name])}
        for before, after in pairwise(history)
    ]
    assert changed[0] == {"light"}
    assert changed[1] == {"extractor", "fusions", "decoder"}
    assert changed[2] == changed[0] | changed[1]
    assert len(load_ranges(path)) == 48
    assert Checkpoint.open(f"{path}@small").config.sizes == small["sizes"]
    assert Predictor(f"{path}@small", eager=True)(thermal=np.eye(40, dtype=np.uint8) * 99).shape == (40, 40)


def test_in_an_unlike_pair_the_label_is_what_either_camera_sees(tmp_path):
    for number, inside in enumerate(scenes.disc(centre=(x, 0.5), radius=0.12) for x in (0.3, 0.7)):
        for folder, picture in (("RGB", scenes.picture("rgb", inside)), ("GT", inside.astype(np.uint8) * 255)):
            (tmp_path / folder).mkdir(exist_ok=True)
            write_png(tmp_path / folder / f"{number}.png", picture)
    source = Source(open_set(tmp_path, CAMERAS), 1, 1)
    counts = {}
    for share in (0, 1):
        sampler = Sampler(
            [source], [("rgb", "thermal")], at_side(64), seed=0, plain=False, shares=Shares(unlike_pairs=share)
        )
        masks = [sampler.batch(number)[0].mask for number in range(40)]
        counts[share] = sum(cv2.connectedComponents((mask > 127).astype(np.uint8))[0] == 3 for mask in masks)
    assert counts[0] == 0
    assert counts[1] > 10


def test_with_one_subset_in_a_batch_the_decoder_trains_as_it_infers(recipe, drawn, tmp_path):
    import torch

    trainer = Trainer(
        load_recipe(str(recipe), ["method=paper"]), drawn.parents[1], tmp_path / "run", start=None, precision="fp32"
    )
    calls, decoder = [], trainer.network.decoder
    decoder.register_forward_hook(lambda _, given, maps: calls.append((deepcopy(decoder.state_dict()), given, maps[0])))
    trainer.run(lambda *_: None, compiled=False, save_every=60)
    weights, given, trained = calls[-1]
    decoder.load_state_dict(weights)
    assert torch.allclose(decoder.eval()(*given)[0], trained, atol=1e-5)


def test_two_processes_end_with_equal_weights_though_batches_leave_some_unused(recipe, drawn, tmp_path):
    import torch

    (tmp_path / "run.py").write_text(TWO_PROCESSES)
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    environment = {**os.environ, "GLOO_SOCKET_IFNAME": "lo", "CUDA_VISIBLE_DEVICES": ""}
    arguments = [
        f"--master-port={20000 + os.getpid() % 9000}",
        tmp_path / "run.py",
        recipe,
        drawn.parents[1],
        tmp_path / "run",
    ]
    subprocess.run([*launcher, *arguments], env=environment, check=True, timeout=120)
    first, second = (torch.load(tmp_path / f"run/{rank}.pt") for rank in range(2))
    assert all(torch.equal(first[name], second[name]) for name in first)
    assert first["extractor.gates.0.weight"].abs().sum() > 0


def test_fine_tuning_starts_from_the_shipped_weights_with_the_cameras_that_a_user_has(
    amsod, drawn, tmp_path, predictor
):
    shutil.rmtree(drawn / "RGB")
    code, _, (warning, *_) = amsod("train", "--from", "fast", "--data", drawn, "-o", tmp_path / "run", "--steps", 1)
    assert (code, "can simulate rgb or" in warning) == (0, True)
    before, after = (
        load_file(path)["decoder.heads.0.weight"]
        for path in (predictor.checkpoint.path, tmp_path / "run/model.safetensors")
    )
    assert 0 < np.abs(before - after).max() < 1e-3


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("step=5", "step: Extra inputs"),
        ("batch={lidar: 2}", "valid names"),
        ("model.fusion=max", "fusion"),
        ("steps", "steps=500"),
        ("teacher=fast", "a model with a ViT"),
        ("teacher=acurate", "no model 'acurate'"),
    ],
)
def test_a_bad_recipe_is_one_line(amsod, recipe, drawn, tmp_path, change, cause):
    code, _, (line,) = amsod("train", recipe, "--data", drawn.parents[1], "-o", tmp_path / "run", "--set", change)
    assert (code, cause in line) == (1, True)


@pytest.mark.parametrize("name", [path.stem for path in RECIPES.glob("*.yaml")])
def test_shipped_recipes_cover_all_seven_subsets(name):
    assert load_recipe(name).subsets == set(subsets_of(CAMERAS))


def test_simulated_cameras_vary_and_do_not_give_the_mask_away(drawn):
    source = Source(open_set(drawn, ["rgb"]), 1, 1)
    sampler = Sampler([source], [("depth",), ("thermal",)], at_side(64), seed=0, plain=False)
    batches = [sampler.batch(number) for number in range(100)]
    for slot, name in enumerate(("depth", "thermal")):
        drawn_scenes = [batch[slot] for batch in batches if batch[slot].mask.any()]
        likeness = [np.corrcoef(s.views[name].pixels[..., 0].ravel(), s.mask.ravel())[0, 1] for s in drawn_scenes]
        assert np.median(likeness) < 0.8
        assert np.quantile(likeness, 0.9) > 0.4
    assert min(likeness) < -0.4


def test_a_lone_shape_is_where_its_mask_says_in_every_camera():
    for seed in range(20):
        pictures, mask = lone_shape(64, np.random.default_rng(seed))
        assert 0 < (mask > 0).mean() < 0.3
        for name in CAMERAS:
            grey = pictures[name].reshape(64, 64, -1)[..., 0]
            shape, wall = grey[mask > 0], grey[mask == 0]
            assert shape.min() > wall.max() or shape.max() < wall.min()
