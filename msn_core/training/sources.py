"""Fits a recipe to the data that is there."""

import logging
import zlib
from collections.abc import Sequence
from itertools import cycle, islice
from pathlib import Path

from msn_core.data.sampler import Source
from msn_core.data.sets import MASK, find_sets, has_labels, open_set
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
    sources = [
        Source(
            open_set(folder, recipe.model.modalities, cut="train", labels=use.labels),
            use.weight,
            use.simulated_weight,
            recipe.model.cameras,
            use.turned,
        )
        for folder, use in uses.items()
    ]
    for source in sources:
        if not any((source.data.read(MASK, files) > 127).any() for files in source.data.scenes.values()):
            raise InputError(f"every mask in {source.data.folder} is empty; objects must be white or non-zero")
    return sources


def fingerprint(sources: Sequence[Source]) -> str:
    """Changes with any picture or label, but not when the data is moved."""
    checksum = 0
    for source in sources:
        for files in source.data.scenes.values():
            for path in files.values():
                checksum = zlib.crc32(path.read_bytes(), checksum)
    return f"{checksum:08x}"


def fill_slots(slots: Sequence[Subset], sources: Sequence[Source]) -> list[Subset]:
    """A batch of the same size, less the subsets that no set has or can simulate."""
    served = [subset for subset in slots if any(source.weight_for(subset) for source in sources)]
    if not served:
        raise InputError("no set has the cameras of any subset in the recipe's `batch`")
    if unserved := sorted({",".join(subset) for subset in slots if subset not in served}):
        log.warning("no set has or can simulate %s, which will not be trained", " or ".join(unserved))
    return list(islice(cycle(served), len(slots)))
