"""Streams a rosbag2's messages, and as many as can be had from one that was cut short."""

import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

from mcap.records import Channel, Message, Schema
from mcap.stream_reader import StreamReader
from rosbags.rosbag2 import Reader
from rosbags.typesys import Stores, get_typestore

from msn_core import InputError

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
        damage: Why not all of it could be read, if so.
    """

    def __init__(self, path: Path) -> None:
        if not path.exists():
            raise InputError(f"{path} does not exist")
        self.path = path.parent if path.name == "metadata.yaml" else path
        self.damage = ""
        self.topics: dict[str, tuple[str, int]] = {}
        self._indexed = True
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
            self.damage = f"{self.path} is damaged ({error})"

    def _salvage(self) -> Iterator[Record]:
        """Read the files from their starts, without the index or metadata that a killed recorder never wrote."""
        files = [self.path] if self.path.is_file() else sorted(self.path.iterdir(), key=lambda p: (len(p.name), p.name))
        for path in files:
            try:
                yield from (
                    _scan_mcap(path) if path.suffix == ".mcap" else _scan_sqlite(path) if path.suffix == ".db3" else ()
                )
            except Exception as error:
                self.damage = f"{path} is cut short ({type(error).__name__})"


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
