"""Which sizes and cameras each step trains."""

from collections.abc import Sequence
from itertools import count

from msn_core.data.decoded import Decoded
from msn_core.data.sampler import Sampler, Scene, Shares, Source
from msn_core.errors import InputError
from msn_core.modalities import Subset
from msn_core.model.config import ModelConfig
from msn_core.training.recipe import Recipe
from msn_core.training.sources import fill_slots


class Turns:
    """The light cameras alone for `light_steps`; then round after round of the model's own sizes and its `turns`."""

    def __init__(self, recipe: Recipe, sources: Sequence[Source], room: int) -> None:
        shares = Shares(recipe.lone_shapes, recipe.bare_ground, recipe.unlike_pairs, recipe.turned)
        plain, decoded = recipe.method == "paper", Decoded(room)
        seeds = count(recipe.seed, 1000)

        def sampler(config: ModelConfig, slots: Sequence[Subset]) -> Sampler:
            served = fill_slots(slots, sources)
            return Sampler(sources, served, config, seed=next(seeds), plain=plain, shares=shares, decoded=decoded)

        self.own = sampler(recipe.model, recipe.slots)
        self._round, self._light_steps = [self.own], recipe.light_steps
        self._light: Sampler | None = None
        for turn in recipe.turns:
            config = recipe.model.varied(sizes=turn.sizes, light_cameras=turn.light_cameras)
            slots = recipe.slots_of(turn.batch)
            self._round += [sampler(config, slots) for _ in range(turn.steps)]
            if light := [subset for subset in slots if set(subset) <= set(turn.light_cameras)]:
                self._light = sampler(config, (light * len(slots))[: len(slots)])
        if recipe.light_steps and not self._light:
            raise InputError("light_steps needs a turn whose batch has scenes with light cameras alone")

    def draw(self, step: int, process: int, processes: int) -> tuple[ModelConfig, list[Scene]]:
        if self._light and step < self._light_steps:
            sampler, lap = self._light, step
        else:
            lap, place = divmod(step - self._light_steps, len(self._round))
            sampler = self._round[place]
        return sampler.config, sampler.batch(lap * processes + process)
