import math
from copy import deepcopy
from dataclasses import replace
from itertools import permutations

import pytest
import timm
import torch

from msn_core import InputError, ModelError
from msn_core.modalities import subsets_of
from msn_core.model.checkpoint import Checkpoint
from msn_core.model.config import ModelConfig
from msn_core.model.fusion import DynamicFusion, PixelFusion
from msn_core.model.msn import MSN
from msn_core.model.weights import load_own_tensors, own_tensors
from msn_core.training.batches import collate

TINY = ModelConfig(
    backbone="mobilenetv4_conv_small",
    sizes={"rgb": 64, "depth": 32, "thermal": 64},
    widths=(4, 4, 8, 8, 8),
    decoder_widths=(4, 4, 8, 8),
)


@pytest.fixture(autouse=True)
def repeatable():
    torch.manual_seed(0)


def pixels(config, modality, count=1):
    return torch.randint(256, (count, config.sizes[modality], config.sizes[modality], 3), dtype=torch.uint8)


def literal_fusion(module, features, divisor):
    """Eq. 9-14 as printed, one channel at a time."""
    if len(features) == 1:
        return module.value(features[0])[0]  # Eq. 9
    stacked = torch.cat(features)  # Eq. 10
    (keys, queries), values = module.key_query(stacked).chunk(2, 1), module.value(stacked)  # Eq. 11
    enhanced = torch.empty_like(values)
    for c in range(values.shape[1]):
        k, q, v = (tensor[:, c].reshape(len(features), -1) for tensor in (keys, queries, values))
        w = torch.softmax(k @ q.T / divisor, dim=-1)  # Eq. 12
        enhanced[:, c] = (w @ v).reshape(values[:, c].shape)  # Eq. 13
    return enhanced.mean(0)  # Eq. 14


@pytest.mark.parametrize("count", [1, 2, 3, 4])
@pytest.mark.parametrize("scale", ["modalities", "sqrt_pixels", "pixels"])
@pytest.mark.parametrize("coverage", [None, torch.ones(1, 1, 8, 8)], ids=["plain", "fully covered"])
def test_fusion_equals_the_papers_equations(count, scale, coverage):
    module = DynamicFusion(replace(TINY, attention_scale=scale), level=2, channels=5)
    features = [torch.randn(1, 5, 8, 8) for _ in range(count)]
    expected = literal_fusion(module, features, {"modalities": math.sqrt(count), "sqrt_pixels": 8, "pixels": 64}[scale])
    fused = module([module.project(maps, coverage) for maps in features])[0]
    assert torch.allclose(fused, expected, atol=5e-4 if scale == "modalities" else 1e-5)
    assert count == 1 or not torch.allclose(fused, module.value(torch.cat(features)).mean(0), atol=1e-3)


@pytest.mark.parametrize("fusion", [DynamicFusion, PixelFusion])
def test_fusion_ignores_what_a_camera_cannot_see(fusion):
    module = fusion(TINY, level=2, channels=5)
    for parameter in module.parameters():
        torch.nn.init.normal_(parameter, std=0.1)
    whole, part, coverage = torch.randn(1, 5, 8, 8), torch.randn(1, 5, 8, 8), torch.ones(1, 1, 8, 8)
    coverage[..., 4:] = 0
    at_input_size = torch.nn.functional.interpolate(coverage, 64)
    fused, changed = (
        module([module.project(whole, None), module.project(maps, at_input_size)])
        for maps in (part, part + 9 * (1 - coverage))
    )
    assert torch.allclose(fused, changed, atol=1e-4)
    assert torch.allclose(fused[..., 4:], module.value(whole)[..., 4:], atol=1e-4)


@torch.no_grad()
def test_pixel_fusion_can_trust_one_camera_here_and_another_there():
    module = PixelFusion(TINY, level=2, channels=5)
    module.score.weight[:, 0] = 20
    first, second = torch.randn(2, 1, 5, 8, 8)
    first[:, 0] = torch.tensor([1.0] * 4 + [-1.0] * 4)
    second[:, 0] = -first[:, 0]
    fused = module([module.project(maps, None) for maps in (first, second)])
    assert torch.allclose(fused[..., :4], module.value(first)[..., :4], atol=1e-3)
    assert torch.allclose(fused[..., 4:], module.value(second)[..., 4:], atol=1e-3)


VARIANTS = [
    {},
    {"fusion": "pixel"},
    {"attention_grid": 2, "context_blocks": 1, "largest_grid": 16},
    {"switch": "none", "fusion": "sum"},
    {"switch": "none", "fusion": "sum", "multi_stream": True},
    {"switch": "no_indicator", "fusion": "mean"},
    {"switch": "no_miwg", "fusion": "global", "attention_scale": "modalities"},
    {"backbone": "resnet18", "sizes": {"rgb": 64, "depth": 64, "thermal": 32, "nir": 32}},
    {"backbone": "vit_small_patch14_dinov2", "sizes": {"rgb": 56, "depth": 28, "thermal": 56}},
]


@pytest.mark.parametrize("changes", VARIANTS, ids=str)
@torch.no_grad()
def test_order_is_irrelevant_and_a_mixed_batch_equals_its_scenes_alone(changes):
    config = replace(TINY, **changes)
    network = MSN(config)
    for name, parameter in network.fusions.named_parameters():
        if "score" in name or "spread" in name:  # They start at zero, which would hide a mistake in their use.
            parameter.normal_(std=0.1)
    subsets = [config.modalities, ("depth",), config.modalities[1:], ("rgb",), ("rgb", "thermal")]
    scenes = [
        {"mask": torch.full((1, 2, 2), number)}
        | {f"{name}.pixels": pixels(config, name)[0] for name in subset}
        | {f"{name}.coverage": torch.full((1, *[config.sizes[name]] * 2), 255) for name in subset}
        for number, subset in enumerate(subsets)
    ]
    batch = collate(scenes, config.modalities).on("cpu")
    for _ in range(15):  # Fresh batch norms let the activations fade to nothing, which any order would pass.
        network(batch.cameras, batch.shared)
    together, _, modality_logits = network.eval()(batch.cameras, batch.shared)
    assert [maps.shape[-1] for maps in together] == list(config.grids[:4])
    assert together[0].std() > 0.01
    assert modality_logits["depth"].shape == (3, len(config.modalities))
    for logits, mask in zip(together[0], batch.masks, strict=True):
        number = round(float(mask.mean()) * 255)
        encoded = [network.encode(name, scenes[number][f"{name}.pixels"][None])[0] for name in subsets[number]]
        for order in permutations(encoded):
            assert torch.allclose(network.decode(order)[0][0], logits, atol=1e-3)


@pytest.mark.parametrize("backbone", ["resnet18", "mobilenetv4_conv_small"])
@torch.no_grad()
def test_fresh_gates_leave_the_backbone_unchanged(backbone, monkeypatch):
    plain = timm.create_model(backbone).eval()
    monkeypatch.setattr(timm, "create_model", lambda *_, **__: deepcopy(plain))
    extractor, picture = MSN(replace(TINY, backbone=backbone)).eval().extractor, pixels(TINY, "rgb")
    expected = plain.forward_intermediates(extractor.normalise(picture), intermediates_only=True)
    for ours, theirs in zip(extractor("rgb", picture, None, None)[:4], expected, strict=False):
        assert torch.allclose(ours, theirs, atol=1e-5)


@torch.no_grad()
def test_the_indicator_switches_the_features():
    extractor, picture = MSN(TINY).eval().extractor, pixels(TINY, "rgb")
    torch.nn.init.normal_(extractor.gates[0].weight)
    assert not torch.allclose(extractor("rgb", picture, None, None)[0], extractor("thermal", picture, None, None)[0])


@torch.no_grad()
def test_each_modality_infers_with_the_statistics_that_it_trained_on():
    extractor = MSN(TINY).extractor
    batches = {"rgb": pixels(TINY, "rgb", 8), "thermal": pixels(TINY, "thermal", 8) // 8}
    for _ in range(90):
        trained = {name: extractor(name, batch, None, None)[1] for name, batch in batches.items()}
    for name, batch in batches.items():
        assert (extractor.eval()(name, batch, None, None)[1] - trained[name]).abs().mean() < 0.02


def test_only_the_tuned_blocks_changes_learn_and_folding_them_keeps_the_features():
    config = replace(TINY, **VARIANTS[-1], tuned_blocks=2)
    extractor = MSN(config).extractor
    backbone, picture = extractor.backbones[0], extractor.normalise(pixels(config, "rgb"))
    untuned = backbone.tokens(picture)
    untuned[:, -1].sum().backward()
    assert {name.split(".")[0] for name, one in backbone.named_parameters() if one.grad is not None} == {"changes"}
    with torch.no_grad():
        for change in backbone.changes:
            change.up.weight.normal_(std=3)
            change.down.weight.normal_(std=3)
        tuned = backbone.tokens(picture)
        backbone.fold_changes()
        assert torch.allclose(backbone.tokens(picture), tuned, atol=1e-4)
    assert torch.equal(tuned[:, :768], untuned[:, :768])
    assert (tuned - untuned).abs().mean() > 0.01


def test_trained_weights_can_start_a_network_with_larger_pictures_and_more_context(tmp_path):
    small = MSN(replace(TINY, context_blocks=1))
    torch.nn.init.constant_(small.decoder.context.positions, 0.5)
    Checkpoint(tmp_path / "small", small.config).write(own_tensors(small))
    large = MSN(replace(TINY, context_blocks=2, sizes=TINY.sizes | {"rgb": 96}))
    load_own_tensors(large, tmp_path / "small", growing=True)
    assert torch.allclose(large.decoder.context.positions, torch.full((1, 9, 8), 0.5))
    assert torch.equal(large.decoder.heads[0].weight, small.decoder.heads[0].weight)


def test_more_tuned_blocks_keep_each_trained_change_on_its_own_layer(tmp_path):
    few = MSN(replace(TINY, **VARIANTS[-1], tuned_blocks=1))
    Checkpoint(tmp_path / "few", few.config).write(own_tensors(few))
    more = MSN(replace(few.config, tuned_blocks=3, fusion="pixel"))
    load_own_tensors(more, tmp_path / "few", growing=True)
    for before, after in zip(few.extractor.backbones[0].changes, more.extractor.backbones[0].changes[-4:], strict=True):
        assert torch.equal(before.down.weight, after.down.weight)


@torch.no_grad()
def test_a_vits_patch_size_comes_from_its_backbone():
    config = replace(TINY, backbone="vit_tiny_patch16_224", sizes={"rgb": 96})
    network = MSN(config).eval()
    levels = network.encode("rgb", pixels(config, "rgb"))[0]
    assert [level.value.shape[-1] for level in levels] == [48, 24, 12, 6, 3]
    with pytest.raises(InputError, match="multiple of 32"):
        replace(config, sizes={"rgb": 56})


def test_a_model_opens_at_another_size_with_the_same_tensors():
    checkpoint = Checkpoint.open("fast@320")
    assert checkpoint.config.sizes == {"rgb": 320, "depth": 224, "thermal": 320}
    load_own_tensors(MSN(checkpoint.config), checkpoint.path)
    for name in ("fast@9999", "fast@large"):
        with pytest.raises(ModelError, match="from 56 to 1120"):
            Checkpoint.open(name)


def test_expected_accuracy_comes_from_every_set_and_allows_for_its_difficulty(tmp_path):
    names = [",".join(subset) for subset in subsets_of(TINY.modalities)]
    room = dict(zip(names, (0.9, 0.8, 0.7, 0.92, 0.91, 0.85, 0.93), strict=True))
    night = {"rgb": 0.6, "thermal": 0.85, "rgb,thermal": 0.9}
    expected = Checkpoint(tmp_path, TINY, {"night": night, "room": room}).expected_accuracy
    assert [expected(subset) for subset in (("rgb",), ("thermal",))] == pytest.approx([0.75, 0.775])
    # A subset that only an easy set has does not outrank the rest for that.
    expected = Checkpoint(tmp_path, TINY, {"hard": {"rgb": 0.6}, "room": room}).expected_accuracy
    assert [expected(subset) for subset in (("rgb",), ("depth",))] == pytest.approx([0.75, 0.65])
    assert Checkpoint(tmp_path, TINY, {"night": night}).expected_accuracy(("depth",)) is None


@pytest.mark.parametrize(
    "changes",
    [{"widths": (1, 2)}, {"sizes": {"rgb": 50}}, {"fusion": "max"}, {"largest_grid": -1}, {"tuned_blocks": 1}],
)
def test_a_bad_config_names_its_field(changes):
    with pytest.raises(InputError, match=next(iter(changes))):
        replace(TINY, **changes)
