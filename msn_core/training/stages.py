"""A recipe's stages: runs that follow one another, each starting from the model of the one before."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import torch

from msn_core.errors import InputError
from msn_core.model.checkpoint import Checkpoint
from msn_core.model.msn import MSN
from msn_core.model.weights import can_grow
from msn_core.training.recipe import STATE, Recipe, stages_of
from msn_core.training.state import MODEL, find_run


class Run(NamedTuple):
    recipe: Recipe
    folder: Path
    start: Checkpoint | None


def runs_left(recipe: Recipe, out: Path, start: Checkpoint | None) -> Iterator[Run]:
    """Train each before asking for the next. The last is the recipe's own, and a `start` takes the others' place."""
    recipes = [recipe] if start else [*stages_of(recipe), recipe]
    folders = [*(out / f"stage-{number}" for number in range(1, len(recipes))), out]
    if len(recipes) > 1:  # What would stop the last run should not wait until the others have ended.
        find_run(out, recipe, {})
        _check_growth(recipes)
    begun = max((index for index, folder in enumerate(folders) if (folder / STATE).exists()), default=0)
    for index in range(begun, len(recipes)):
        if index and (before := folders[index - 1] / MODEL).exists():
            start = Checkpoint.open(before)
        yield Run(recipes[index], folders[index], start)


def _check_growth(recipes: list[Recipe]) -> None:
    with torch.device("meta"):
        networks = [MSN(recipe.model) for recipe in recipes]
        for number, (network, following) in enumerate(pairwise(networks), 1):
            if not can_grow(network, following):
                raise InputError(f"the weights of stage {number} would not fit the model that follows it")
