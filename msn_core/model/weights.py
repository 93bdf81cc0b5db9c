"""Moves weights between checkpoints and networks."""

import math
import re
from pathlib import Path
from typing import Any

from safetensors.torch import load_file
from timm.layers import resample_abs_pos_embed
from torch import Tensor

from msn_core.errors import ModelError
from msn_core.model.backbone_file import backbone_file
from msn_core.model.checkpoint import RANGES, Checkpoint, sha256
from msn_core.model.msn import MSN
from msn_core.sensors.view import Array

_POSITIONS = "decoder.context.positions"
_OPTIONAL = re.compile(r"\.(context|changes|key_query|score|spread)\.|^light\.")
_CHANGE = re.compile(r"(?<=\.changes\.)\d+")


def own_tensors(network: MSN, *, half: bool = False) -> dict[str, Array]:
    """Everything but a frozen backbone. `half` rounds the weights to fp16, but not the norms, which can overflow it."""
    return {
        name: (value.half() if half and value.ndim > 1 else value).cpu().contiguous().numpy()
        for name, value in _own(network).items()
    }


def load_network(checkpoint: Checkpoint) -> MSN:
    network = MSN(checkpoint.config).eval()
    load_own_tensors(network, checkpoint.path)
    if checkpoint.config.frozen_backbone:
        load_frozen_backbone(network, checkpoint.backbone_sha256)
        for backbone in network.extractor.backbones:
            backbone.fold_changes()  # type: ignore[operator]
    return network


def load_ranges(path: Path) -> dict[str, Tensor]:
    """What `msn_core.model.int8` needs; empty for a model that was not measured for it."""
    return {name: value for name, value in load_file(path).items() if name.startswith(RANGES)}


def load_own_tensors(network: MSN, path: Path, *, growing: bool = False) -> None:
    """`growing` allows a wider decoder, and other sizes, fusion, context blocks, tuned blocks and light backbone."""
    tensors = {name: value for name, value in load_file(path).items() if not name.startswith(RANGES)}
    tensors = _grown(tensors, network) if growing else tensors
    if not _fit(tensors, network):
        raise ModelError(f"the weights in {path} do not fit the model's config")
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise ModelError(f"the weights in {path} are not all finite; train it again with a lower learning rate")
    network.load_state_dict(tensors, strict=False)


def can_grow(network: MSN, into: MSN) -> bool:
    return _fit(_grown(_own(network), into), into)


def _fit(tensors: dict[str, Tensor], network: MSN) -> bool:
    return {n: t.shape for n, t in tensors.items()} == {n: t.shape for n, t in _own(network).items()}


def _own(network: MSN) -> dict[str, Tensor]:
    return {name: value for name, value in network.state_dict().items() if ".frozen." not in name}


def _grown(tensors: dict[str, Tensor], network: MSN) -> dict[str, Tensor]:
    fresh = {name: value for name, value in network.state_dict().items() if _OPTIONAL.search(name)}
    # Low-rank changes are numbered from the first tuned block, but belong to the last ones.
    wanted, saved = (len({found[0] for name in names if (found := _CHANGE.search(name))}) for names in (fresh, tensors))
    tensors = {_CHANGE.sub(lambda found: str(int(found[0]) + wanted - saved), n): t for n, t in tensors.items()}
    tensors = fresh | {
        name: value
        for name, value in tensors.items()
        if name in fresh or ".value." in name or not name.startswith("fusions.")
    }
    if _POSITIONS in tensors and _POSITIONS in fresh:
        grid = math.isqrt(fresh[_POSITIONS].shape[1])
        tensors[_POSITIONS] = resample_abs_pos_embed(tensors[_POSITIONS].float(), [grid, grid], num_prefix_tokens=0)
    for name, wide in network.state_dict().items():
        if name in tensors and name.startswith(("decoder.blocks.", "decoder.heads.")):
            tensors[name] = _widened(tensors[name], wide)
    return tensors


def _widened(narrow: Tensor, fresh: Tensor) -> Tensor:
    """The added channels start fresh. The others give them no weight at first, so the maps stay the same."""
    if not narrow.ndim or any(have > room for have, room in zip(narrow.shape, fresh.shape, strict=True)):
        return narrow
    wide = fresh.clone()
    wide[: len(narrow)] = 0
    wide[tuple(map(slice, narrow.shape))] = narrow
    return wide


def start_light_backbone(network: MSN, donor: Checkpoint) -> None:
    """Give the light backbone the weights of a model that has already learnt these cameras."""
    config = network.config
    if not network.light or (donor.config.backbone, donor.config.modalities) != (
        config.light_backbone,
        config.modalities,
    ):
        raise ModelError("light_from needs a model whose backbone is model.light_backbone, with the same cameras")
    network.light.extractor.load_state_dict(load_network(donor).extractor.state_dict())


def load_frozen_backbone(network: MSN, expected_sha256: str = "") -> str:
    """Fill in a frozen backbone, and return its file's SHA-256."""
    path = backbone_file(network.config.backbone, expected_sha256, download=True)
    backbones: Any = network.extractor.backbones
    for backbone in backbones:
        backbone.frozen.load_state_dict(load_file(path))
    network.configure(network.config)
    return expected_sha256 or sha256(path)
