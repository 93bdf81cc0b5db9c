"""Finds or downloads a frozen backbone's weights, which checkpoints leave out. It needs no torch."""

import logging
import os
from pathlib import Path

from msn_core.errors import ModelError
from msn_core.model.checkpoint import sha256

log = logging.getLogger(__name__)

BACKBONE_FOLDER = "AMSOD_BACKBONE_DIR"
_FILE = "model.safetensors"


def backbone_file(backbone: str, expected_sha256: str, *, download: bool) -> Path:
    """The file, checked against `expected_sha256` unless that is empty.

    Raises:
        ModelError: It is missing or wrong, and cannot or may not be downloaded.
    """
    repository = f"timm/{backbone}"
    advice = f"put {_FILE} from huggingface.co/{repository} in a folder and name that in {BACKBONE_FOLDER}"

    def is_right(path: Path) -> bool:
        return path.is_file() and (not expected_sha256 or sha256(path) == expected_sha256)

    if folder := os.environ.get(BACKBONE_FOLDER):
        if is_right(path := Path(folder).expanduser() / _FILE):
            return path
        problem = "is not the backbone that this model was trained on" if path.exists() else "does not exist"
        raise ModelError(f"{path} {problem}; {advice}")
    import huggingface_hub  # It takes a while, and most starts do without it.

    cached = huggingface_hub.try_to_load_from_cache(repository, _FILE)
    if isinstance(cached, str) and is_right(Path(cached)):
        return Path(cached)
    if not download:
        state = "is damaged" if isinstance(cached, str) else "is not on this machine"
        raise ModelError(f"its backbone {state}; run `amsod prepare` once, with a network connection")
    log.info("downloading the backbone %s from huggingface.co, once", repository)
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)  # It would report each of its retries.
    try:
        path = Path(huggingface_hub.hf_hub_download(repository, _FILE, force_download=isinstance(cached, str)))
    except Exception as error:  # The hub's client lets its HTTP library's errors through.
        raise ModelError(f"cannot download the backbone ({type(error).__name__}); try again, or {advice}") from None
    if not is_right(path):
        for damaged in {path.resolve(), path}:
            damaged.unlink()
        raise ModelError(
            f"the downloaded backbone is not the one that this model was trained on; try again, or {advice}"
        )
    return path
