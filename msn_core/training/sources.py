"""Fits a recipe to the data that is there."""

import logging
from collections.abc import Sequence
from itertools import cycle, islice
from pathlib import Path

from msn_core.data.sampler import Source
from msn_core.data.sets import find_sets, has_labels, open_set
from msn_core.errors import InputError
from msn_core.modalities import Subset
from msn_core.training.recipe import Recipe, SetUse

log = logging.getLogger(__name__)

OWN_SET = SetUse(weight=1, simulated_weight=0.3)


def find_sources(recipe: Recipe, data: Path) -> list[Source]:
    """The recipe's sets that `data` holds or, if it holds none of them, all the sets that it does hold."""
    uses = {
        data / name / "train": use for name, use in recipe.sets.items() if has_labels(data / name / "train", use.labels)
    }
    if not uses:
        uses = dict.fromkeys(find_sets(data, "train"), OWN_SET)
    elif missing := [
        f"{name}/train/{use.labels}" for name, use in recipe.sets.items() if data / name / "train" not in uses
    ]:
        log.warning("training without what %s lacks: %s", data, ", ".join(missing))
    return [
        Source(
            open_set(folder, recipe.model.modalities, cut="train", labels=use.labels), use.weight, use.simulated_weight
        )
        for folder, use in uses.items()
    ]


def fill_slots(slots: Sequence[Subset], sources: Sequence[Source]) -> list[Subset]:
    """A batch of the same size, less the subsets that no set has or can simulate."""
    served = [subset for subset in slots if any(source.weight_for(subset) for source in sources)]
    if not served:
        raise InputError("no set has the cameras of any subset in the recipe's `batch`")
    if unserved := sorted({",".join(subset) for subset in slots if subset not in served}):
        log.warning("no set has or can simulate %s, which will not be trained", " or ".join(unserved))
    return list(islice(cycle(served), len(slots)))
