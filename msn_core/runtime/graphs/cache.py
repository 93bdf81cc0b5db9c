"""Keeps each checkpoint's exported graphs on disk, so that only its first start needs torch."""

import atexit
import hashlib
import json
import logging
import mmap
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import numpy as np

from msn_core.errors import ModelError
from msn_core.model.backbone_file import backbone_file
from msn_core.model.checkpoint import Checkpoint, sha256
from msn_core.runtime.needs import require_torch
from msn_core.sensors.view import Array

log = logging.getLogger(__name__)

# Raise it with any change to the graphs that msn_core.runtime.graphs.export writes.
GRAPH_VERSION = 5
# The endings of a ViT's graphs in int8, and whether each has its linear layers as convolutions.
INT8_FORMS = {"-int8": False, "-int8-convolutions": True}
# The exporter's exit code when it cannot write.
CANNOT_WRITE = 3


class Graphs:
    """A checkpoint's graphs, exported first if need be. Their files are mapped, so the cache may be deleted."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.folder, self._files = exported_graphs(checkpoint), dict[str, mmap.mmap]()
        for path in (*self.folder.glob("*.xml"), *self.folder.glob("*.bin")):
            with path.open("rb") as file, suppress(ValueError):  # An empty file counts as missing.
                # OpenVINO wants memory that it could write to.
                self._files[path.name] = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)

    def size(self, name: str) -> int:
        """Of a graph's weights, in bytes; 0 if it is missing."""
        return len(self._files.get(f"{name}.bin", b""))

    def read(self, name: str) -> tuple[bytes, Array]:
        """A graph's layers and its weights."""
        return self._files[f"{name}.xml"][:], np.frombuffer(self._files[f"{name}.bin"], np.uint8)

    def page_out(self) -> None:
        """Free what has been read. A compiled graph still points into its file, but has its own copy of most of it."""
        for file in self._files.values():
            file.madvise(mmap.MADV_DONTNEED)


def exported_graphs(checkpoint: Checkpoint) -> Path:
    config = json.dumps(asdict(checkpoint.config))
    name = f"{hashlib.sha256((sha256(checkpoint.path) + config).encode()).hexdigest()[:24]}-{GRAPH_VERSION}"
    root = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "amsod"
    if (root / name).is_dir():
        return root / name
    require_torch()
    if checkpoint.config.frozen_backbone:  # Here, where the download's progress can be seen.
        backbone_file(checkpoint.config.backbone, checkpoint.backbone_sha256, download=True)
    log.info("preparing %s for this CPU, once", checkpoint.path.name)
    try:
        _export(checkpoint.path, config, root / name)
    except OSError as error:
        log.warning("cannot write to %s (%s), so every start is slow; set XDG_CACHE_HOME", root, error.strerror)
        try:
            root = Path(tempfile.mkdtemp(prefix="amsod-"))
            atexit.register(shutil.rmtree, root, ignore_errors=True)
            _export(checkpoint.path, config, root / name)
        except OSError as again:
            raise ModelError(f"cannot write a temporary folder either ({again.strerror}); make room") from None
    return root / name


def _export(model: Path, config: str, folder: Path) -> None:
    """In a child process, so that torch's memory is given back, and a signal ends it at once."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="partial-", dir=folder.parent) as partial:
        command = [sys.executable, "-m", "msn_core.runtime.graphs.export", str(model.resolve()), config, partial]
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
        cause = lines[-1] if lines else f"exit {child.returncode}"
        if child.returncode == CANNOT_WRITE:
            raise OSError(0, cause)
        if child.returncode:
            raise ModelError(f"cannot prepare {model}: {cause}")
        with suppress(OSError):  # Another process finished first.
            Path(partial).rename(folder)
