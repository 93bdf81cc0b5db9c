"""Moves weights between checkpoints and networks."""

import logging
import os
import re
from pathlib import Path
from typing import Any

import huggingface_hub
from safetensors.torch import load_file
from timm.layers import resample_abs_pos_embed
from torch import Tensor

from msn_core.errors import ModelError
from msn_core.model.checkpoint import Checkpoint, sha256
from msn_core.model.msn import MSN
from msn_core.sensors.view import Array

log = logging.getLogger(__name__)

BACKBONE_FOLDER = "AMSOD_BACKBONE_DIR"
_FILE = "model.safetensors"
_POSITIONS = "decoder.context.positions"
_OPTIONAL = re.compile(r"\.(context|changes)\.")


def own_tensors(network: MSN) -> dict[str, Array]:
    """Everything but a frozen backbone."""
    state = network.state_dict()
    return {name: value.cpu().contiguous().numpy() for name, value in state.items() if ".frozen." not in name}


def load_network(checkpoint: Checkpoint) -> MSN:
    network = MSN(checkpoint.config).eval()
    load_own_tensors(network, checkpoint.path)
    if checkpoint.config.frozen_backbone:
        load_frozen_backbone(network, checkpoint.backbone_sha256)
        for backbone in network.extractor.backbones:
            backbone.fold_changes()  # type: ignore[operator]
    return network


def load_own_tensors(network: MSN, path: Path, *, growing: bool = False) -> None:
    """`growing` lets the network have other sizes, context blocks and low-rank changes than the file has."""
    tensors = _grown(load_file(path), network) if growing else load_file(path)
    if {n: tuple(t.shape) for n, t in tensors.items()} != {n: t.shape for n, t in own_tensors(network).items()}:
        raise ModelError(f"the weights in {path} do not fit the model's config")
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise ModelError(f"the weights in {path} are not all finite; train it again with a lower learning rate")
    network.load_state_dict(tensors, strict=False)


def _grown(tensors: dict[str, Tensor], network: MSN) -> dict[str, Tensor]:
    tensors = {name: value for name, value in network.state_dict().items() if _OPTIONAL.search(name)} | tensors
    if _POSITIONS in tensors:
        grid = network.config.grids[-1]
        tensors[_POSITIONS] = resample_abs_pos_embed(tensors[_POSITIONS], [grid, grid], num_prefix_tokens=0)
    return tensors


def load_frozen_backbone(network: MSN, expected_sha256: str = "") -> str:
    """Fill in a frozen backbone, and return its file's SHA-256."""
    path = _backbone_file(f"timm/{network.config.backbone}")
    digest = sha256(path)
    if expected_sha256 not in ("", digest):
        raise ModelError(f"{path} is not the backbone that this model was trained on (SHA-256 {expected_sha256})")
    backbones: Any = network.extractor.backbones
    for backbone in backbones:
        backbone.frozen.load_state_dict(load_file(path))
        backbone.resample_positions()
    return digest


def _backbone_file(repository: str) -> Path:
    advice = f"put {_FILE} from huggingface.co/{repository} in a folder and name that in {BACKBONE_FOLDER}"
    if folder := os.environ.get(BACKBONE_FOLDER):
        if not (path := Path(folder).expanduser() / _FILE).is_file():
            raise ModelError(f"{path} does not exist; {advice}")
        return path
    if isinstance(cached := huggingface_hub.try_to_load_from_cache(repository, _FILE), str):
        return Path(cached)
    log.info("downloading the backbone %s from huggingface.co, once", repository)
    try:
        return Path(huggingface_hub.hf_hub_download(repository, _FILE))
    except Exception as error:  # The hub's client lets its HTTP library's errors through.
        raise ModelError(f"cannot download the backbone ({type(error).__name__}); {advice}") from None
