"""Everything that a killed run needs to go on, in one file that is replaced in one step."""

import json
import shutil
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file

from msn_core.errors import InputError
from msn_core.model.weights import own_tensors
from msn_core.training.objective import Objective
from msn_core.training.recipe import STATE, Recipe, Saved, load_recipe, read_saved

MODEL, STORE = "model.safetensors", "store"


def find_run(folder: Path, recipe: Recipe, origin: dict[str, str]) -> Saved | None:
    """The run in `folder`, if one has begun. Anything else that training would overwrite there is refused."""
    if not (folder / STATE).exists():
        if taken := [name for name in (MODEL, STORE) if (folder / name).exists()]:
            raise InputError(f"{folder / taken[0]} is from no run that can go on; choose a new output folder")
        return None
    saved, before = read_saved(folder / STATE), load_recipe(str(folder))
    changed = [key for key, value in recipe if key != "steps" and getattr(before, key) != value]
    advice = ", or give that folder as the recipe to go on with it" if changed else ""
    changed += [key for key, value in origin.items() if saved.origin.get(key) != value]
    if changed and not saved.step:  # It failed before it had learnt anything.
        shutil.rmtree(folder / STORE, ignore_errors=True)
        return None
    if changed:
        raise InputError(
            f"{folder} holds a run with another {' and '.join(changed)}; choose a new output folder{advice}"
        )
    if saved.step > recipe.steps:
        raise InputError(f"{folder} holds a run that has done {saved.step} steps, so it cannot end at {recipe.steps}")
    return saved


def save_state(path: Path, objective: Objective, optimiser: torch.optim.Optimizer, about: Saved) -> None:
    tensors = {f"network/{name}": torch.from_numpy(value) for name, value in own_tensors(objective.network).items()}
    if objective.hint_loss:
        tensors |= {f"hint_loss/{name}": value.cpu() for name, value in objective.hint_loss.state_dict().items()}
    for index, moments in optimiser.state_dict()["state"].items():
        for name, value in moments.items():
            if torch.is_tensor(value):  # Muon also notes which rule it uses, and works that out again.
                tensors[f"optimiser/{index}/{name}"] = value.cpu().contiguous()
    partial = path.with_suffix(".partial")
    described = {"recipe": about.fields, "step": about.step, "scales": about.scales, "origin": about.origin}
    save_file(tensors, partial, {key: json.dumps(value) for key, value in described.items()})
    partial.replace(path)


def load_state(path: Path, objective: Objective, optimiser: torch.optim.Optimizer) -> None:
    parameters = [parameter for group in optimiser.param_groups for parameter in group["params"]]
    weights, state = {}, optimiser.state_dict()
    for key, value in load_file(path).items():
        part, *names = key.split("/")
        if part != "optimiser":
            weights[f"{part}.{names[0]}"] = value
        else:
            # The fused optimiser needs each moment laid out in memory as its parameter is.
            like = parameters[int(names[0])]
            state["state"].setdefault(int(names[0]), {})[names[1]] = (
                torch.empty_like(like).copy_(value) if value.ndim else value.clone()
            )
    objective.load_state_dict(weights, strict=False)
    optimiser.load_state_dict(state)
