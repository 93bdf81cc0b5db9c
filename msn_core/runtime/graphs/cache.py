"""Keeps each checkpoint's exported graphs on disk, so that only its first start needs torch."""

import atexit
import logging
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from msn_core.errors import ModelError
from msn_core.model.checkpoint import Checkpoint, sha256
from msn_core.runtime.needs import require_torch

log = logging.getLogger(__name__)

# Raise it with any change to the graphs that msn_core.runtime.graphs.export writes.
GRAPH_VERSION = 1


def exported_graphs(checkpoint: Checkpoint) -> Path:
    """The folder of a checkpoint's ONNX graphs, which is written first if need be."""
    name = f"{sha256(checkpoint.path)[:24]}-{GRAPH_VERSION}"
    root = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "amsod"
    if (root / name).is_dir():
        return root / name
    require_torch()
    try:
        root.mkdir(parents=True, exist_ok=True)
        partial = Path(tempfile.mkdtemp(prefix="partial-", dir=root))
    except OSError as error:
        log.warning("cannot write to %s (%s), so every start is slow; set XDG_CACHE_HOME", root, error.strerror)
        root = Path(tempfile.mkdtemp(prefix="amsod-"))
        atexit.register(shutil.rmtree, root, ignore_errors=True)
        partial = Path(tempfile.mkdtemp(dir=root))
    log.info("preparing %s for this CPU, once", checkpoint.path.name)
    if checkpoint.config.frozen_backbone:
        log.info("its backbone is downloaded from huggingface.co, unless it is on this machine already")
    try:
        _export(checkpoint, partial)
        with suppress(OSError):  # Another process finished first.
            partial.rename(root / name)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
    return root / name


def _export(checkpoint: Checkpoint, folder: Path) -> None:
    """In a child process, so that torch's memory is given back, and a signal ends it at once."""
    command = [sys.executable, "-m", "msn_core.runtime.graphs.export", str(checkpoint.path.resolve()), str(folder)]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, env=environment
    ) as child:
        atexit.register(child.kill)
        try:
            lines = child.communicate()[1].strip().splitlines()
        finally:
            child.kill()
            atexit.unregister(child.kill)
    if child.returncode:
        raise ModelError(f"cannot prepare {checkpoint.path}: {lines[-1] if lines else f'exit {child.returncode}'}")
