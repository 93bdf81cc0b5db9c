"""The one rule for outputs: a command replaces only what it wrote for the same job, and what nobody has changed since.

Each file ends in a seal, a digest of its job and its content, in a place that its format lets readers skip.
So the rule holds through links and other spellings of a path, and no record lies beside the files.
"""

import hashlib
import json
import os
import struct
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from msn_core import InputError, ModelError
from msn_core.model.checkpoint import SHIPPED, Checkpoint
from msn_core.runtime.auto import is_auto
from msn_core.sensors.files import png_chunk

# The bytes that must stay last: a PNG's closing chunk, a GIF's trailer and the last line's end.
_AFTER_SEAL = {".png": 12, ".gif": 1, ".jsonl": 1}
_BLOCK = 1 << 20


class Outputs:
    """The files of one job. `job` is whatever decides their content: the command, its inputs and its options."""

    def __init__(self, *job: object) -> None:
        self._job = json.dumps(job, sort_keys=True, default=_spelling).encode()

    def check(self, *paths: Path | None) -> None:
        """Call it before any work, so that a refusal leaves everything as it was."""
        for path in filter(None, paths):
            if path.is_dir():
                raise InputError(f"{path} is a folder; name a file")
            if path.is_file() and not self.wrote(path):
                raise refusal(path)
            if not (nearest := next(folder for folder in path.absolute().parents if folder.exists())).is_dir():
                raise InputError(f"{nearest} is a file, so it cannot hold {path.name}")

    @contextmanager
    def writing(self, path: Path) -> Iterator[Path]:
        """Yields a draft's path to write to. It takes the place of `path` if the block ends without an error."""
        if path.is_char_device() or path.is_fifo():
            yield path
            return
        self.check(path)
        target = path.resolve()
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(prefix=".", dir=target.parent) as folder:
                yield (draft := Path(folder) / path.name)
                self.seal(draft)
                draft.replace(target)
        except OSError as error:
            raise InputError(f"cannot write {path}: {error.strerror or error}") from None

    def check_whole(self, path: Path) -> None:
        """As `check`, for an output that is a file or all of a folder."""
        if not path.is_dir():
            self.check(path)
        elif any(path.iterdir()):
            keeper = self._keeper(path)
            if not (keeper and keeper[1].stat().st_size and keeper[0].wrote(keeper[1])):
                raise refusal(path)

    @contextmanager
    def recording(self, path: Path) -> Iterator[None]:
        """For a long job that writes a file or fills a folder in place, so that what it has done outlasts a stop."""
        self.check_whole(path)
        for old in list(path.iterdir()) if path.is_dir() else [path.resolve()] * path.is_file():
            old.unlink()
        try:
            yield
        finally:
            with suppress(OSError):  # Without its seal, the output is only refused next time.
                if path.is_file():
                    self.seal(path)
                elif path.is_dir() and (keeper := self._keeper(path)):
                    keeper[0].seal(keeper[1])

    def _keeper(self, folder: Path) -> "tuple[Outputs, Path] | None":
        """A folder's seal is in its last PNG or YAML file, whose job takes in all the other files."""
        files = sorted(folder.iterdir())
        keeper = max((file for file in files if file.suffix in (".png", ".yaml")), default=None)
        if not keeper or not all(file.is_file() for file in files):
            return None
        others = {file.name: _digest(file, file.stat().st_size) for file in files if file != keeper}
        return Outputs(self._job, others), keeper

    def write_text(self, path: Path, text: str) -> None:
        with self.writing(path) as draft:
            draft.write_text(text, encoding="utf-8")

    def seal(self, path: Path) -> None:
        """Mark a finished file as this job's."""
        end = max(0, path.stat().st_size - _AFTER_SEAL.get(path.suffix.lower(), 0))
        seal = self._seal(path, end)
        with path.open("r+b") as file:
            file.seek(end)
            ending = file.read()
            file.seek(end)
            file.write(seal + ending)

    def wrote(self, path: Path) -> bool:
        """An empty file counts too, since it holds nothing to lose."""
        size, length = path.stat().st_size, len(self._seal(path, 0))
        start = size - _AFTER_SEAL.get(path.suffix.lower(), 0) - length
        if start < 0:
            return not size
        with path.open("rb") as file:
            file.seek(start)
            return file.read(length) == self._seal(path, start)

    def _seal(self, path: Path, length: int) -> bytes:
        return _wrap(_digest(path, length, self._job), path.suffix.lower())


def refusal(path: Path) -> InputError:
    return InputError(
        f"{path} already exists, and is not what this command wrote for these inputs and options; "
        "remove it or choose another output"
    )


def _digest(path: Path, length: int, salt: bytes = b"") -> bytes:
    """Of a file's first `length` bytes."""
    hashed = hashlib.sha256(salt)
    with path.open("rb") as file:
        for start in range(0, length, _BLOCK):
            hashed.update(file.read(min(_BLOCK, length - start)))
    return hashed.digest()[:8]


def deciding(values: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a job's parameters that decide its results. A checkpoint counts the same however its path is spelt."""
    model = values.get("model") or "auto"
    with suppress(ModelError):  # The command says what is wrong with a name when it loads the model.
        if not is_auto(model) and (checkpoint := Checkpoint.open(model)).path.parent != SHIPPED:
            model = checkpoint.path, checkpoint.config.sizes, checkpoint.config.light_cameras
    return {name: value for name, value in values.items() if name not in ("device", "threads")} | {"model": model}


def _wrap(seal: bytes, suffix: str) -> bytes:
    text = b"amsod " + seal.hex().encode()
    match suffix:
        case ".png":
            return png_chunk(b"tEXt", text.replace(b" ", b"\0"))
        case ".gif":  # A comment.
            return b"\x21\xfe" + bytes([len(text)]) + text + b"\0"
        case ".onnx":  # The model's doc_string.
            return bytes([0x32, len(text)]) + text
        case ".mp4":
            return struct.pack(">I", len(text) + 8) + b"free" + text
        case ".avi":
            return b"JUNK" + struct.pack("<I", len(text)) + text
        case ".yaml" | ".yml":
            return b"# " + text + b"\n"
        case ".json" | ".jsonl":  # JSON has no comments, but it does allow white space.
            return _blanks(seal, b" \t")
    # So do most formats, though YAML under another name forbids tabs.
    return _blanks(seal, b" \n") + b"\n"


def _blanks(seal: bytes, pair: bytes) -> bytes:
    return bytes(pair[byte >> bit & 1] for byte in seal for bit in range(8))


def _spelling(value: object) -> str:
    return os.path.realpath(value) if isinstance(value, Path) else str(value)
