"""Checkpoints: safetensors files that describe themselves. Reading one's description needs no torch."""

import hashlib
import json
import re
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save_file

from msn_core.errors import ModelError
from msn_core.model.config import ModelConfig
from msn_core.sensors.prepare import PREPARATION_VERSION
from msn_core.sensors.view import Array

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parent.parent / "weights"
# The names of the tensors that say how to run a ViT in int8 start with this.
RANGES = "ranges."
INPUT_SIZES = (56, 1120)

# Validation S-measure by set, then by subset (as `rgb,thermal`).
Accuracy = dict[str, dict[str, float]]


@dataclass(frozen=True)
class Checkpoint:
    """A checkpoint's path and description.

    Attributes:
        backbone_sha256: Of a frozen backbone's file, whose weights the checkpoint does not hold.
        variant_accuracy: For each of the config's variants.
    """

    path: Path
    config: ModelConfig
    accuracy: Accuracy = field(default_factory=dict)
    backbone_sha256: str = ""
    variant_accuracy: dict[str, Accuracy] = field(default_factory=dict)

    @classmethod
    def open(cls, model: str | Path) -> "Checkpoint":
        """Open a shipped model by name, or a file. `@balanced` after either picks a variant, and `@280` a size."""
        shipped = {path.stem: cls._read(path) for path in sorted(SHIPPED.glob("*.safetensors"))}
        shipped |= {name: one._varied(name) for one in shipped.values() for name in one.config.variants}
        if str(model).lower() in shipped:  # Whatever files the working folder holds.
            return shipped[str(model).lower()]
        if (path := Path(model).expanduser()).is_file():
            return cls._read(path)
        if found := re.fullmatch(r"(.+)@\s*(\w+)", str(model)):
            return cls.open(found[1].strip())._varied(found[2].lower())
        raise ModelError(f"no model '{model}': use auto, {', '.join(shipped)} or the path of a file from `amsod train`")

    def _varied(self, word: str) -> "Checkpoint":
        if word in self.config.variants:
            config = self.config.varied(**self.config.variants[word])
            return replace(self, config=config, accuracy=self.variant_accuracy.get(word, {}), variant_accuracy={})
        if word.isdecimal() and len(word) < 6 and INPUT_SIZES[0] <= int(word) <= INPUT_SIZES[1]:
            return replace(self, config=self.config.at_size(int(word)), variant_accuracy={})
        choices = " or ".join([*self.config.variants, "an input size from {} to {}".format(*INPUT_SIZES)])
        raise ModelError(f"{self.path.name} has no '@{word}'; after the @, give {choices}")

    @classmethod
    def _read(cls, path: Path) -> "Checkpoint":
        try:
            with safe_open(path, "numpy") as file:
                about = json.loads((file.metadata() or {})["amsod"])
            known = (about["format"], about["preparation"]) == (FORMAT_VERSION, PREPARATION_VERSION)
            if not known or set(about["config"]) - {option.name for option in fields(ModelConfig)}:
                raise ModelError(f"{path} was written by a newer amsod; upgrade amsod to use it")
            config = ModelConfig(**about["config"])
            return cls(path, config, about["accuracy"], about["backbone_sha256"], about.get("variant_accuracy", {}))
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
            "variant_accuracy": self.variant_accuracy,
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

        Only some sets have each subset, and sets differ in difficulty. So all the scores are fitted as a set's own
        term plus a subset's, and this is the subset's score on a set of average difficulty.
        """
        scores = [(place, *entry) for place, one in enumerate(self.accuracy.values()) for entry in one.items()]
        subsets, sets = sorted({name for _, name, _ in scores}), len(self.accuracy)
        if (wanted := ",".join(subset)) not in subsets:
            return None
        terms = np.zeros((len(scores), sets + len(subsets)))
        for row, (place, name, _) in enumerate(scores):
            terms[row, [place, sets + subsets.index(name)]] = 1
        fit = np.linalg.lstsq(terms, np.array([score for *_, score in scores]), rcond=None)[0]
        return min(1.0, float(fit[:sets].mean() + fit[sets + subsets.index(wanted)]))


def sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()
