"""Everything that a killed run needs to go on, in one file that is replaced in one step."""

import json
import logging
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file

from msn_core.errors import InputError
from msn_core.model.weights import own_tensors
from msn_core.training.objective import Objective
from msn_core.training.recipe import Recipe, load_recipe, read_saved

log = logging.getLogger(__name__)


def save_state(
    path: Path, objective: Objective, optimiser: torch.optim.Optimizer, recipe: Recipe, step: int, scales: list[float]
) -> None:
    tensors = {f"network/{name}": torch.from_numpy(value) for name, value in own_tensors(objective.network).items()}
    if objective.hint_loss:
        tensors |= {f"hint_loss/{name}": value.cpu() for name, value in objective.hint_loss.state_dict().items()}
    for index, moments in optimiser.state_dict()["state"].items():
        for name, value in moments.items():
            if torch.is_tensor(value):  # Muon also notes which rule it uses, and works that out again.
                tensors[f"optimiser/{index}/{name}"] = value.cpu().contiguous()
    partial = path.with_suffix(".partial")
    save_file(tensors, partial, {"step": str(step), "recipe": recipe.model_dump_json(), "scales": json.dumps(scales)})
    partial.replace(path)


def load_state(path: Path, objective: Objective, optimiser: torch.optim.Optimizer, recipe: Recipe) -> int:
    """Restore the network and the optimiser, and return the number of steps done."""
    saved = load_recipe(str(path.parent))
    if changed := [key for key, value in recipe if key != "steps" and getattr(saved, key) != value]:
        raise InputError(
            f"{path.parent} holds a run with another {' and '.join(changed)}; "
            "choose a new output folder, or give that folder as the recipe to go on with it"
        )
    parameters = [parameter for group in optimiser.param_groups for parameter in group["params"]]
    weights, state, fits = {}, optimiser.state_dict(), True
    for key, value in load_file(path).items():
        part, *names = key.split("/")
        if part != "optimiser":
            weights[f"{part}.{names[0]}"] = value
        elif value.ndim and value.shape != parameters[int(names[0])].shape:
            fits = False
        else:
            # The fused optimiser needs each moment laid out in memory as its parameter is.
            like = parameters[int(names[0])]
            state["state"].setdefault(int(names[0]), {})[names[1]] = (
                torch.empty_like(like).copy_(value) if value.ndim else value.clone()
            )
    objective.load_state_dict(weights, strict=False)
    if fits:
        optimiser.load_state_dict(state)
    else:  # 0.1 did not save the scales, which also order the optimiser's tensors.
        log.warning("going on from the weights in %s, with the optimiser's momentum started afresh", path.parent)
    return read_saved(path).step
