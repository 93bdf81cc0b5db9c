"""Where a recording's results go: PNGs, lines of JSON or a video."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Any, Protocol

import cv2
import numpy as np

from amsod_ros.outputs.record import as_json
from amsod_ros.scheduling.pipeline import Delivery
from msn_core import InputError
from msn_core.sensors.files import write_png
from msn_core.sensors.view import Array

VIDEO_CODECS = {".mp4": "mp4v", ".avi": "MJPG"}


class Writer(Protocol):
    def write(self, delivery: Delivery) -> None: ...
    def close(self) -> None: ...


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn the errors of a disk that is full or gone into one line."""
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        raise InputError(f"cannot write {path}, which is incomplete: {error}") from None


class PngWriter:
    """Masks named by their number and stamp, since a stamp may come twice."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._count = folder, 0

    def write(self, delivery: Delivery) -> None:
        stamp = delivery.header.stamp
        write_png(self._folder / f"{self._count:06}_{stamp.sec}.{stamp.nanosec:09}.png", delivery.result.mask)
        self._count += 1

    def close(self) -> None:
        """Each file is complete as soon as it is written."""


class JsonWriter:
    """One line for each set."""

    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._file = path.open("w", encoding="utf-8")

    def write(self, delivery: Delivery) -> None:
        print(as_json(delivery), file=self._file)

    def close(self) -> None:
        self._file.close()


class VideoWriter:
    """One frame for each set, at the first one's size and at the rate of the first few.

    Given a `rate`, it repeats or leaves out frames so that each plays at its own time.
    """

    def __init__(self, path: Path, rate: float = 0) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._path, self._rate = path, rate
        self._start = 0.0
        self._last: Array = np.empty(0)
        self._waiting: list[tuple[float, Array]] = []
        self._video: Any = None
        self._size, self._count = (0, 0), 0

    def write(self, delivery: Delivery) -> None:
        self.add(delivery.result.overlay(delivery.job.settings.overlay_size), delivery.job.reference.arrival)

    def add(self, picture: Array, seconds: float) -> None:
        self._waiting.append((seconds, picture))
        if self._video or len(self._waiting) == 10:
            self._flush()

    def close(self) -> None:
        if self._waiting:
            self._flush()
        if self._video:
            self._video.release()
            # OpenCV's writer reports no error, so the only way to know is to count the packets in the file.
            video = cv2.VideoCapture(str(self._path.resolve()), cv2.CAP_FFMPEG, (cv2.CAP_PROP_FORMAT, -1))
            if sum(1 for _ in iter(video.grab, False)) < self._count:
                raise OSError("frames are missing from it; is the disk full?")

    def _flush(self) -> None:
        waiting, self._waiting = self._waiting, []
        if not self._video:
            period = median(np.diff([seconds for seconds, _ in waiting])) if len(waiting) > 1 else 1.0
            height, width = waiting[0][1].shape[:2]
            self._size = width + width % 2, height + height % 2
            codec = cv2.VideoWriter.fourcc(*VIDEO_CODECS[self._path.suffix.lower()])
            self._start, rate = waiting[0][0], self._rate or 1 / np.clip(period, 1 / 120, 1)
            self._video = cv2.VideoWriter(str(self._path.resolve()), codec, round(rate, 2), self._size)
            if not self._video.isOpened():
                raise InputError(f"cannot write the video {self._path}")
        for seconds, picture in waiting:
            frame = cv2.cvtColor(cv2.resize(picture, self._size), cv2.COLOR_RGB2BGR)
            # Less than a whole frame early or late is only jitter.
            late = int((seconds - self._start) * self._rate - self._count) if self._rate else 0
            for shown in [self._last] * late + [frame] * (late >= 0):
                self._video.write(shown)
                self._count += 1
            self._last = frame
