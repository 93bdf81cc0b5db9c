"""The optimiser and its learning-rate schedule."""

import re
from copy import deepcopy

import torch
from timm.optim import Muon
from torch import nn

from msn_core.model.config import LEVELS
from msn_core.model.msn import MSN
from msn_core.training.recipe import Recipe

WARM_UP_STEPS = 150
DECAY_SHARE = 0.6
# At the full rate the gates saturate within a few hundred steps, and then shut channels for good.
GATE_RATE = 0.1
BRIDGE_RATE = 3
# The paper's training set (Table I). Counted in passes over a small set, its rate would die before much was learnt.
LEAST_EPOCH = 11533
BACKGROUND_LOGIT = -3.0


@torch.no_grad()
def level_scales(network: MSN) -> list[float]:
    """How large each level's features run, at least 1. MobileNetV4's last two are 15 times its first three."""
    config = network.config
    if config.frozen_backbone:
        return [1.0] * LEVELS
    noise = torch.randint(256, (4, 128, 128, 3), generator=torch.Generator().manual_seed(0))
    levels = deepcopy(network.extractor).train()(config.modalities[0], noise, None, None)
    return [max(1.0, round(float(level.std()), 1)) for level in levels]


@torch.no_grad()
def fit_projections(network: MSN, scales: list[float]) -> None:
    """Shrink fresh fusion weights to suit their inputs, or attention starts one-hot and never learns."""
    for fusion, scale in zip(network.fusions, scales, strict=True):
        for parameter in fusion.parameters():
            parameter.div_(scale if parameter.ndim > 1 else 1)


@torch.no_grad()
def shrink_normalised_weights(backbones: nn.Module) -> None:
    """Scale each convolution that a batch norm follows to filters of about unit length. The output stays the same.

    SGD turns such weights at a rate that falls with the square of their length. timm's ResNet-50 was trained with LAMB,
    which leaves them up to 13 times this long, and at the paper's learning rate they would hardly move.
    """
    length = torch.ones(())
    for layer in backbones.modules():
        if isinstance(layer, nn.Conv2d) and layer.bias is None:
            length = (layer.weight.norm() / layer.out_channels**0.5).clamp(min=1)
            layer.weight /= length
        elif isinstance(layer, nn.BatchNorm2d) and layer.running_mean is not None and layer.running_var is not None:
            layer.running_mean /= length
            layer.running_var /= length**2


@torch.no_grad()
def start_heads_gently(network: MSN) -> None:
    """Let fresh maps say that little is salient, and the modality classifier say nothing.

    Otherwise a head can mark objects merely by having no votes against them. The channels that vote for them may then
    die, and no object scores more than the head's bias. A random classifier would pull the backbone in random ways.
    """
    for head in network.decoder.heads:
        head.get_parameter("bias").fill_(BACKGROUND_LOGIT)
    network.extractor.classifier.weight.zero_()


def _peak_rate(name: str, is_weight: bool, recipe: Recipe, scales: list[float]) -> float:
    # A batch norm fixes the size of what a head reads, so a sure answer must come from the head's own few weights.
    if recipe.head_learning_rate and ".decoder.heads." in name:
        return recipe.head_learning_rate
    if recipe.method == "paper":
        if ".gates." in name:
            return recipe.backbone_learning_rate * GATE_RATE
        return recipe.backbone_learning_rate if ".backbones." in name else recipe.learning_rate
    if name.startswith("network.light.bridges"):  # They start from nothing, beside parts that are trained.
        return recipe.learning_rate * BRIDGE_RATE
    if ".backbones." in name:  # Its norms are what adapts to each modality, so they move faster.
        return recipe.backbone_learning_rate if is_weight else recipe.learning_rate / 2
    # Adam's steps have one size whatever the input, so layers with large inputs need smaller ones.
    if found := re.search(r"(gates|fusions)\.(\d)", name):
        rate = recipe.learning_rate * (GATE_RATE if found[1] == "gates" else 1)
        if ".light." in name:  # Its features are a convolutional backbone's, which `scales` does not describe.
            return rate * GATE_RATE
        return rate / scales[int(found[2])] if is_weight else rate
    return recipe.learning_rate


def make_optimiser(objective: nn.Module, recipe: Recipe, scales: list[float]) -> torch.optim.Optimizer:
    groups: dict[tuple[float, float], list[nn.Parameter]] = {}
    for name, parameter in objective.named_parameters():
        if parameter.requires_grad:
            decay = recipe.weight_decay if parameter.ndim > 1 or recipe.method == "paper" else 0.0
            groups.setdefault((_peak_rate(name, parameter.ndim > 1, recipe, scales), decay), []).append(parameter)
    options = [{"params": params, "peak": rate, "weight_decay": decay} for (rate, decay), params in groups.items()]
    if recipe.method == "paper":
        return torch.optim.SGD(options, momentum=0.9, nesterov=True)  # The paper does not give its momentum.
    if recipe.optimiser == "muon":  # It keeps AdamW for vectors and depthwise filters.
        return Muon(options, momentum=0.9, nesterov=True, betas=(0.9, 0.99))
    return torch.optim.AdamW(options, betas=(0.9, 0.99), fused=True)


def rate_factor(recipe: Recipe, step: int, scenes: int, scenes_per_step: int) -> float:
    """The share of the peak learning rate to use at a step, in a run over this many scenes."""
    if recipe.method == "paper":
        return 0.8 ** (step * scenes_per_step // max(scenes, LEAST_EPOCH) // 20)
    # Level until the last part of the run, so that `steps` can be changed when resuming before then.
    if step < recipe.light_steps:
        return min((step + 1) / WARM_UP_STEPS, 1.0)
    step, steps = step - recipe.light_steps, recipe.steps - recipe.light_steps
    return min((step + 1) / WARM_UP_STEPS, 1.0, (1 - step / steps) / DECAY_SHARE)


def settling(recipe: Recipe, step: int) -> bool:
    """Whether the decoder's batch norms have stopped using each batch's statistics by this step.

    With one subset in a batch, those take out the subset's own offset, which inference cannot do. But a decoder that
    never has them can lose most of a level's channels. So it learns with them, and settles without.
    """
    return recipe.method == "paper" and step >= (1 - recipe.settling_share) * recipe.steps
