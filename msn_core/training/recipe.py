"""A training recipe, read from YAML."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

import yaml
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)
from safetensors import SafetensorError, safe_open

from msn_core.errors import InputError
from msn_core.modalities import Subset, parse_subset
from msn_core.model.config import LEVELS, ModelConfig
from msn_core.training import RECIPES

STATE = "state.safetensors"
# Under SGD, at a weight of 1, its gradient swamps that of a loss averaged over pixels and overwrites the backbone.
PAPER_MODALITY_LOSS = 0.03


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class SetUse(_Strict):
    weight: NonNegativeFloat = 1
    simulated_weight: NonNegativeFloat = 0
    labels: str = "GT"
    turned: float | None = Field(default=None, ge=0, le=1)


class Turn(_Strict):
    """Steps at other sizes than the model's own."""

    sizes: dict[str, int]
    light_cameras: tuple[str, ...] = ()
    batch: dict[str, NonNegativeInt]
    steps: PositiveInt = 1


class Recipe(_Strict):
    """The fields are described in docs/training.md."""

    model: ModelConfig
    sets: dict[str, SetUse]
    batch: dict[str, NonNegativeInt]
    steps: PositiveInt
    learning_rate: PositiveFloat
    backbone_learning_rate: PositiveFloat
    weight_decay: NonNegativeFloat
    method: Literal["tuned", "paper"] = "tuned"
    optimiser: Literal["adamw", "muon"] = "adamw"
    head_learning_rate: PositiveFloat | None = None
    shorten_filters: bool = False
    fixed_levels: int = Field(0, ge=0, le=LEVELS)
    fixed_statistics: bool = False
    settling_share: float = Field(0.2, ge=0, le=1)
    stages: list[dict[str, Any]] = []
    batch_repeats: PositiveInt = 1
    iou_loss: bool = True
    modality_loss: NonNegativeFloat = 1
    lone_shapes: float = Field(0, ge=0, le=1)
    bare_ground: float = Field(0, ge=0, le=1)
    unlike_pairs: float = Field(0, ge=0, le=1)
    turned: float = Field(0, ge=0, le=1)
    turns: list[Turn] = []
    light_from: str = ""
    light_steps: NonNegativeInt = 0
    half_precision_file: bool = False
    teacher: str = ""
    blended: float = Field(0, ge=0, le=1)
    stored_batches: NonNegativeInt = 0
    pretrained: bool = True
    seed: NonNegativeInt = 0

    @model_validator(mode="before")
    @classmethod
    def _defaults_of_method(cls, fields: Any) -> Any:
        by_paper = isinstance(fields, dict) and fields.get("method") == "paper"
        return {"modality_loss": PAPER_MODALITY_LOSS} | fields if by_paper else fields

    @property
    def slots(self) -> list[Subset]:
        """The cameras of each scene in one process's batch."""
        return self.slots_of(self.batch)

    @property
    def subsets(self) -> set[Subset]:
        """All that it trains, at any size."""
        return {
            subset for batch in (self.batch, *(turn.batch for turn in self.turns)) for subset in self.slots_of(batch)
        }

    def slots_of(self, batch: dict[str, int]) -> list[Subset]:
        slots = [parse_subset(names, self.model.modalities) for names, count in batch.items() for _ in range(count)]
        return slots * self.batch_repeats


def load_recipe(name: str, overrides: Sequence[str] = ()) -> Recipe:
    """Read a shipped recipe, a file or a run's folder, then apply overrides such as `model.fusion=mean`."""
    shipped = {path.stem: path for path in sorted(RECIPES.glob("*.yaml"))}
    path = shipped.get(name, Path(name).expanduser())
    if not (path.is_file() or (path / STATE).is_file()):
        raise InputError(f"no recipe '{name}': use {', '.join(shipped)}, a YAML file or a run's folder")
    try:
        fields = yaml.safe_load(path.read_bytes()) if path.is_file() else read_saved(path / STATE).fields
        for override in overrides:
            key, equals, value = override.partition("=")
            if not (equals and _change(fields, key.strip(), yaml.safe_load(value))):
                raise InputError(f"cannot set '{override}'; write it as steps=500 or model.fusion=mean")
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    return _checked(fields, str(path))


def stages_of(recipe: Recipe) -> list[Recipe]:
    """The runs that come before the recipe's own, in order."""
    stages = []
    for number, changes in enumerate(recipe.stages, 1):
        fields: dict[str, Any] = recipe.model_dump(mode="json") | {"stages": []}
        for key, value in changes.items():
            if not _change(fields, key, value):
                raise InputError(f"stage {number}: a recipe has no field '{key}'")
        stages.append(_checked(fields, f"stage {number}"))
    return stages


def _checked(fields: Any, path: str) -> Recipe:
    try:
        recipe = Recipe.model_validate(fields)
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, found['loc'])) or 'the file'}: {found['msg']}" for found in error.errors())
        raise InputError(f"{path}: {'; '.join(problems)}") from None
    for slots in (recipe.slots, *(recipe.slots_of(turn.batch) for turn in recipe.turns)):
        if len(slots) < 2 or not all(slots):
            raise InputError(f"{path}: batch needs at least two scenes, each with a camera")
    if recipe.turns and recipe.stored_batches:
        raise InputError(f"{path}: stored_batches holds one size; add --set turns=[] to train at the model's own")
    if recipe.blended and (recipe.stored_batches or not recipe.teacher):
        raise InputError(f"{path}: blended needs a teacher to label the blends, and cannot go with stored_batches")
    return recipe


class Saved(NamedTuple):
    """What a run's state says about itself."""

    fields: Any  # Of its recipe.
    step: int
    # They set its learning rates, and come from weights that it has since changed.
    scales: list[float]
    origin: dict[str, str]  # Checksums of its `data`, and of the `starting model` if it had one.


def read_saved(state: Path) -> Saved:
    try:
        with safe_open(state, "numpy") as file:
            about = file.metadata()
        return Saved(*(json.loads(about[key]) for key in ("recipe", "step", "scales", "origin")))
    except (SafetensorError, KeyError, TypeError) as error:
        problem = f"is damaged or from another release ({error})"
        raise InputError(f"{state} {problem}; start a new run --from the model beside it") from None


def _change(fields: Any, key: str, value: Any) -> bool:
    """Set a field such as `model.fusion`, and say whether there was a place for it."""
    *parents, leaf = key.split(".")
    for parent in parents:
        fields = fields.get(parent) if isinstance(fields, dict) else None
    if isinstance(fields, dict):
        fields[leaf] = value
    return isinstance(fields, dict)
