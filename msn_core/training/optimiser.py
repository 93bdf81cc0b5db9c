"""The optimiser and its learning-rate schedule."""

import torch

from msn_core.model.msn import MSN
from msn_core.training.recipe import Recipe

WARM_UP_STEPS = 150
DECAY_SHARE = 0.6


def make_optimiser(network: MSN, recipe: Recipe) -> torch.optim.Optimizer:
    groups: dict[tuple[float, float], list[torch.nn.Parameter]] = {}
    for name, parameter in network.named_parameters():
        if parameter.requires_grad:
            rate = recipe.backbone_learning_rate if ".backbones." in name else recipe.learning_rate
            decay = recipe.weight_decay if parameter.ndim > 1 or recipe.method == "paper" else 0.0
            groups.setdefault((rate, decay), []).append(parameter)
    options = [{"params": params, "peak": rate, "weight_decay": decay} for (rate, decay), params in groups.items()]
    if recipe.method == "paper":
        return torch.optim.SGD(options, momentum=0.9, nesterov=True)  # The paper does not give its momentum.
    return torch.optim.AdamW(options, betas=(0.9, 0.99), fused=True)


def rate_factor(recipe: Recipe, step: int, steps_per_epoch: float) -> float:
    """The share of the peak learning rate to use at a step."""
    if recipe.method == "paper":
        return 0.8 ** (step / steps_per_epoch // 20)
    # Level until the last part of the run, so that `steps` can be changed when resuming before then.
    return min((step + 1) / WARM_UP_STEPS, 1.0, (1 - step / recipe.steps) / DECAY_SHARE)
