"""What `model: auto` means: the best model that suits the device and needs no download."""

from collections.abc import Iterator
from typing import NamedTuple

from msn_core.errors import ModelError
from msn_core.model.backbone_file import backbone_file
from msn_core.model.checkpoint import Checkpoint
from msn_core.runtime.select import has_usable_gpu

AUTO = "auto"
_FOR_A_GPU = {"accurate": "it is the most accurate, and there is a GPU"}
_FOR_A_CPU = {"balanced": "it is the best that suits a CPU; `accurate` is better, and several times slower"}
LAST_RESORT = "fast"


class Choice(NamedTuple):
    name: str
    reason: str = ""  # Why it was chosen, and how to get a better one. Empty if the user named it.


def is_auto(model: object) -> bool:
    return str(model).strip().lower() == AUTO


def best_for(device: str) -> dict[str, str]:
    """The models that need a backbone, best first, each with the reason for it."""
    return _FOR_A_GPU | _FOR_A_CPU if has_usable_gpu(device) else _FOR_A_CPU


def choices(model: object, device: str) -> Iterator[Choice]:
    """The model as it was named or, for `auto`, each that could run, best first. Nothing is downloaded."""
    if not is_auto(model):
        yield Choice(str(model))
        return
    passed_over = ""
    for name, reason in best_for(device).items():
        try:
            checkpoint = Checkpoint.open(name)
            backbone_file(checkpoint.config.backbone, checkpoint.backbone_sha256, download=False)
        except ModelError as error:
            passed_over = passed_over or f"`{name}` is far more accurate, but {error}"
        else:
            yield Choice(name, reason)
    yield Choice(LAST_RESORT, passed_over)
