"""Streams a rosbag2's messages, and as many as can be had from one that was cut short."""

import re
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import yaml
import zstandard
from mcap.records import Channel, Message, Schema
from mcap.stream_reader import StreamReader
from rosbags.rosbag2 import Reader
from rosbags.typesys import Stores, get_typestore

from msn_core import InputError

_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
TYPES = get_typestore(Stores.ROS2_HUMBLE)


class Record(NamedTuple):
    topic: str
    kind: str
    nanoseconds: int  # When it was recorded.
    data: bytes


class Bag:
    """A bag's folder, or one .mcap or .db3 file.

    Attributes:
        topics: Each topic's type and number of messages.
        damage: For each file that could not all be read, a sentence that says why.
    """

    def __init__(self, path: Path) -> None:
        if not path.exists():
            raise InputError(f"{path} does not exist")
        self.path = path.parent if path.name == "metadata.yaml" else path
        self.damage: dict[Path, str] = {}
        self._unpacked: TemporaryDirectory[str] | None = None
        self.topics: dict[str, tuple[str, int]] = {}
        self._indexed = True
        for name in _missing_files(self.path):
            self.damage[self.path / name] = f"{self.path / name} is missing; the rest was kept"
        # The readers let their parsers' and decompressors' many errors through, so any error here is damage.
        try:
            with Reader(self.path) as reader:
                self.topics = {name: (topic.msgtype or "", topic.msgcount) for name, topic in reader.topics.items()}
        except Exception as error:
            self._indexed = False
            for record in self._salvage():
                self.topics[record.topic] = record.kind, self.topics.get(record.topic, ("", 0))[1] + 1
            if not self.topics:
                raise InputError(f"{path} is not a rosbag2 (MCAP or SQLite) with readable messages: {error}") from None

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        if not self._indexed:
            yield from (record for record in self._salvage() if record.topic in topics)
            return
        try:
            with Reader(self.path) as reader:
                for connection, nanoseconds, data in reader.messages(
                    [c for c in reader.connections if c.topic in topics]
                ):
                    yield Record(connection.topic, connection.msgtype, nanoseconds, data)
        except Exception as error:
            self.damage[self.path] = f"{self.path} is damaged ({error}); what came before was kept"

    def _salvage(self) -> Iterator[Record]:
        """Read the files from their starts, without the index or metadata that a killed recorder never wrote."""
        for path in [self.path] if self.path.is_file() else _storage_files(self.path):
            try:
                plain = self._unpack(path) if path.suffix == ".zstd" else path
                for record in _scan_mcap(plain) if plain.suffix == ".mcap" else _scan_sqlite(plain):
                    packed = record.data.startswith(_ZSTD_MAGIC)  # CDR starts with a zero.
                    yield record._replace(data=_decompress(record.data)) if packed else record
            except Exception as error:
                self.damage[path] = f"{path} is cut short ({type(error).__name__}); what came before was kept"

    def _unpack(self, path: Path) -> Path:
        """As much of a compressed file as there is, in a folder that goes when the bag does."""
        self._unpacked = self._unpacked or TemporaryDirectory()
        plain = Path(self._unpacked.name) / path.stem
        if not plain.exists():
            with path.open("rb") as source, plain.open("wb") as target, suppress(zstandard.ZstdError):
                zstandard.ZstdDecompressor().copy_stream(source, target)
        return plain


def _decompress(data: bytes) -> bytes:
    return zstandard.ZstdDecompressor().decompressobj().decompress(data)


def _storage_files(folder: Path) -> list[Path]:
    files = [path for path in folder.iterdir() if path.name.removesuffix(".zstd").endswith((".mcap", ".db3"))]
    # A recorder that was killed while compressing leaves the whole file beside the start of its copy.
    files = [path for path in files if path.suffix != ".zstd" or path.with_suffix("") not in files]
    return sorted(files, key=lambda path: [int(number) for number in re.findall(r"\d+", path.name)])


def _missing_files(folder: Path) -> list[str]:
    """Those that the metadata lists or, without it, the gaps in a split bag's numbers."""
    if not folder.is_dir():
        return []
    with suppress(OSError, yaml.YAMLError, LookupError, TypeError):
        about = yaml.safe_load((folder / "metadata.yaml").read_bytes())["rosbag2_bagfile_information"]
        return [Path(name).name for name in about["relative_file_paths"] if not (folder / Path(name).name).exists()]
    parts = [found for path in _storage_files(folder) if (found := re.fullmatch(r"(.*_)(\d{1,4})(\..+)", path.name))]
    numbers = {int(part[2]) for part in parts}
    gaps = set(range(min(numbers, default=0), max(numbers, default=0))) - numbers
    return [f"{parts[0][1]}{number}{parts[0][3]}" for number in sorted(gaps)]


def deserialise(record: Record) -> Any:
    """The message, or None if its bytes are not one."""
    with suppress(Exception):
        return TYPES.deserialize_cdr(record.data, record.kind)
    return None


def _scan_mcap(path: Path) -> Iterator[Record]:
    kinds, channels = {}, {}
    with path.open("rb") as file:
        for record in StreamReader(file).records:
            if isinstance(record, Schema):
                kinds[record.id] = record.name
            elif isinstance(record, Channel):
                channels[record.id] = record.topic, kinds.get(record.schema_id, "")
            elif isinstance(record, Message):
                yield Record(*channels[record.channel_id], record.log_time, record.data)


def _scan_sqlite(path: Path) -> Iterator[Record]:
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
        database.execute("PRAGMA writable_schema = ON")  # SQLite then opens a file shorter than its header says.
        topics = {row[0]: row[1:] for row in database.execute("SELECT id, name, type FROM topics")}
        for topic, nanoseconds, data in database.execute("SELECT topic_id, timestamp, data FROM messages ORDER BY id"):
            yield Record(*topics[topic], nanoseconds, data)  # type: ignore[call-arg]
