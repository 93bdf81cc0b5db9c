"""The paper's way of training, on a network small enough for a test."""

import numpy as np
import pytest
import torch
from torch import nn

from msn_core.data.sampler import Sampler
from msn_core.modalities import CAMERAS, subsets_of
from msn_core.model.layers import resize
from msn_core.model.msn import MSN
from msn_core.model.weights import load_network
from msn_core.training.batches import as_tensors, collate
from msn_core.training.optimiser import rate_factor, shrink_normalised_weights
from msn_core.training.recipe import load_recipe
from msn_core.training.trainer import Trainer

SMALL = [
    "model.backbone=test_resnet",
    "model.sizes={rgb: 64, depth: 64, thermal: 64}",
    "model.widths=[8, 8, 8, 8, 8]",
    "model.decoder_widths=[8, 8, 8, 8]",
    "pretrained=false",
]
UNSTAGED = ["stages=[]", "turns=[]", "learning_rate=0.0005", "backbone_learning_rate=0.0002", "shorten_filters=true"]


def batch_of(subset, trainer):
    scenes = Sampler(trainer.sources, [subset] * 8, trainer.recipe.model, seed=9, plain=True).batch(0)
    return collate([as_tensors(scene) for scene in scenes], CAMERAS).on("cpu")


def test_the_papers_rate_falls_every_twenty_epochs_and_no_sooner_on_a_small_set():
    recipe = load_recipe("paper")
    for scenes, first_fall in ((64, 28833), (11533, 28833), (40000, 100000)):
        assert [rate_factor(recipe, step, scenes, 8) for step in (first_fall - 1, first_fall)] == [1, 0.8]


def test_every_subset_is_as_good_in_use_as_it_was_in_training(drawn, tmp_path, monkeypatch):
    monkeypatch.setattr("msn_core.training.trainer.rate_factor", lambda _, step, *__: min(1, (200 - step) / 100))
    recipe = load_recipe("paper", [*SMALL, "steps=200", "learning_rate=0.01"])
    trainer = Trainer(recipe, drawn, tmp_path / "run", start=None, precision="fp32")
    checkpoint = trainer.run(lambda *_: None, compiled=False, save_every=1e9)
    used, training = load_network(checkpoint), load_network(checkpoint)
    training.extractor.train()
    for subset in subsets_of(CAMERAS):
        batch = batch_of(subset, trainer)
        with torch.no_grad():
            masks = [resize(one(batch.cameras, batch.shared).maps[0], 64) > 0 for one in (used, training)]
        truth = batch.masks > 0.5
        overlaps = [float((mask & truth).sum() / (mask | truth).sum()) for mask in masks]
        assert min(overlaps) > 0.8, subset
        assert np.ptp(overlaps) < 0.03, subset


@pytest.mark.parametrize("seed", range(3))
def test_the_modality_loss_neither_overwrites_the_backbone_nor_jams_the_gates(drawn, tmp_path, seed):
    rates = ["learning_rate=0.15", "backbone_learning_rate=0.04"]
    recipe = load_recipe("paper", [*SMALL, *rates, "steps=25", f"seed={seed}"])
    trainer = Trainer(recipe, drawn, tmp_path / "run", start=None, precision="fp32")
    extractor = trainer.network.extractor
    stem = next(extractor.backbones.parameters()).detach()
    before = stem.clone()
    trainer.run(lambda *_: None, compiled=False, save_every=1e9)
    assert (stem - before).norm() < before.norm()
    assert max(gate.weight.detach().norm() for gate in extractor.gates) < 0.3


def test_a_recipes_own_weight_for_the_modality_loss_is_kept():
    assert load_recipe("paper", ["modality_loss=1"]).modality_loss == load_recipe("paper-short").modality_loss == 1


def test_fresh_maps_start_at_background_and_trained_ones_are_left_as_they_are(drawn, tmp_path):
    def biases(trainer):
        return torch.cat([head.bias.detach() for head in trainer.network.decoder.heads])

    recipe = load_recipe("paper", [*SMALL, "steps=3", "learning_rate=0.1"])
    fresh = Trainer(recipe, drawn, tmp_path / "first", start=None, precision="fp32")
    before = biases(fresh)
    assert before.sigmoid().max() < 0.05
    checkpoint = fresh.run(lambda *_: None, compiled=False, save_every=1e9)
    assert not torch.equal(biases(fresh), before)
    for folder, start in (("first", None), ("second", checkpoint)):
        again = Trainer(recipe, drawn, tmp_path / folder, start=start, precision="fp32")
        assert torch.equal(biases(again), biases(fresh))


@pytest.mark.parametrize(("share", "learning"), [(0, 10), (0.2, 8), (1, 0)])
def test_the_decoder_learns_with_batch_statistics_until_it_settles(drawn, tmp_path, share, learning):
    recipe = load_recipe("paper", [*SMALL, "steps=10", f"settling_share={share}"])
    trainer = Trainer(recipe, drawn, tmp_path / "run", start=None, precision="fp32")
    trainer.run(lambda *_: None, compiled=False, save_every=1e9)
    assert {int(block[1].num_batches_tracked) for block in trainer.network.decoder.blocks} == {learning}


@torch.no_grad()
def test_long_filters_are_shortened_and_the_features_stay_the_same():
    extractor = MSN(load_recipe("paper", SMALL).model).extractor
    filters = [layer.weight for layer in extractor.backbones.modules() if isinstance(layer, nn.Conv2d)]
    for weight in filters:
        weight *= 13
    pixels = torch.randint(256, (4, 64, 64, 3))
    for _ in range(40):
        extractor("depth", pixels, None, None)
    before = extractor.eval()("depth", pixels, None, None)
    shrink_normalised_weights(extractor.backbones)
    torch.testing.assert_close(extractor("depth", pixels, None, None), before, atol=0.01, rtol=0.01)
    assert max(float(weight.flatten(1).norm(dim=1).mean()) for weight in filters) <= 1


def test_a_rate_for_the_heads_gives_surer_and_better_maps_than_one_rate_for_the_whole_decoder(drawn, tmp_path):
    def error(name, *overrides):
        recipe = load_recipe("paper-short", [*SMALL, *UNSTAGED, "steps=100", "batch={rgb: 6}", *overrides])
        trainer = Trainer(recipe, drawn, tmp_path / name, start=None, precision="fp32")
        network = load_network(trainer.run(lambda *_: None, compiled=False, save_every=1e9))
        batch = batch_of(("rgb",), trainer)
        with torch.no_grad():
            maps = resize(network(batch.cameras, batch.shared).maps[0], 64).sigmoid()
        return float((maps - batch.masks).abs().mean())

    assert error("own", "head_learning_rate=0.02") < 0.7 * error("shared")
