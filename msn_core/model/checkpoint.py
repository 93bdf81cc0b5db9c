"""Checkpoints: safetensors files that describe themselves. Reading one's description needs no torch."""

import hashlib
import json
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from statistics import fmean

from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save_file

from msn_core.errors import ModelError
from msn_core.model.config import ModelConfig
from msn_core.sensors.prepare import PREPARATION_VERSION
from msn_core.sensors.view import Array

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parent.parent / "weights"


@dataclass(frozen=True)
class Checkpoint:
    """A checkpoint's path and description.

    Attributes:
        accuracy: Validation S-measure by set, then by subset (as `rgb,thermal`).
        backbone_sha256: Of a frozen backbone's file, whose weights the checkpoint does not hold.
    """

    path: Path
    config: ModelConfig
    accuracy: dict[str, dict[str, float]] = field(default_factory=dict)
    backbone_sha256: str = ""

    @classmethod
    def open(cls, model: str | Path) -> "Checkpoint":
        """Open a shipped model by name, or a file."""
        shipped = {path.stem: path for path in sorted(SHIPPED.glob("*.safetensors"))}
        path = Path(model).expanduser()
        path = shipped.get(str(model) if path.is_file() else str(model).lower(), path)
        if not path.is_file():
            raise ModelError(f"no model '{model}': use {', '.join(shipped)} or the path of a file from `amsod train`")
        try:
            with safe_open(path, "numpy") as file:
                about = json.loads((file.metadata() or {})["amsod"])
            known = (about["format"], about["preparation"]) == (FORMAT_VERSION, PREPARATION_VERSION)
            if not known or set(about["config"]) - {option.name for option in fields(ModelConfig)}:
                raise ModelError(f"{path} was written by a newer amsod; upgrade amsod to use it")
            return cls(path, ModelConfig(**about["config"]), about["accuracy"], about["backbone_sha256"])
        except (SafetensorError, OSError) as error:
            raise ModelError(f"{path} is cut short or is not safetensors ({error}); copy or train it again") from None
        except (KeyError, TypeError, ValueError):
            raise ModelError(f"{path} is not an amsod model; use the model.safetensors from `amsod train`") from None

    def write(self, tensors: dict[str, Array]) -> None:
        """Replace the file in one step, so that a kill never leaves half of one."""
        about = {
            "format": FORMAT_VERSION,
            "preparation": PREPARATION_VERSION,
            "config": asdict(self.config),
            "accuracy": self.accuracy,
            "backbone_sha256": self.backbone_sha256,
        }
        partial = self.path.with_suffix(".partial")
        save_file(tensors, partial, {"amsod": json.dumps(about)})
        partial.chmod(0o644)
        partial.replace(self.path)

    def rewrite(self) -> None:
        """Save this description with the weights that the file already holds."""
        self.write(load_file(self.path))

    def expected_accuracy(self, subset: tuple[str, ...]) -> float | None:
        """A subset's validation S-measure, or None if it was not measured.

        Only some sets have each subset, and sets differ in difficulty. So this is the first camera's mean
        score, plus the subset's gain over that camera on the set with the most cameras, where all subsets meet.
        """
        first, name = self.config.modalities[0], ",".join(subset)
        sets = [scores for scores in self.accuracy.values() if first in scores]
        fullest = max((scores for scores in sets if name in scores), key=len, default=None)
        if fullest is None:
            return None
        return min(1.0, fmean(scores[first] for scores in sets) + fullest[name] - fullest[first])


def sha256(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
