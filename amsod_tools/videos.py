"""Video files as jobs. The first camera's frames set the pace, and the others' are paired with them by time."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import cv2

from amsod_ros.config.settings import Settings
from amsod_ros.inputs.decode import for_camera
from amsod_ros.inputs.frames import Frame
from amsod_ros.inputs.job import Job
from msn_core import InputError
from msn_core.parallel import in_background

SUFFIXES = (".mp4", ".mov", ".m4v", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".ts", ".mts", ".wmv", ".3gp")
# A frame is paired for this long after its time, or for two of its video's periods if that is longer.
OLDEST_SECONDS = 0.25
# Containers round their length, and may not say how long the last frame lasts.
SLACK_FRAMES = 2.5
_TURNS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}


def is_video(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and not path.is_dir()


class Video:
    """One file. A rotation tag is obeyed.

    Attributes:
        damage: Once the frames have ended, what was wrong with the file, if anything.
    """

    def __init__(self, path: Path) -> None:
        self.path, self.damage = path, ""
        with self._open() as file:
            stream = file.streams.video[0]
            self.rate = float(stream.average_rate or stream.guessed_rate or 30)
            self._seconds = (file.duration or 0) / 1e6
        self.count = round(self._seconds * self.rate)

    def _open(self) -> Any:
        import av  # Only videos need it, and it would slow every command's start.

        self._errors = av.FFmpegError
        with suppress(av.FFmpegError):
            if (file := av.open(str(self.path.resolve()))).streams.video:
                return file
        raise InputError(f"cannot read {self.path}: it is not a video, or it was cut off before its index was written")

    def frames(self, camera: str, settings: Settings) -> Iterator[Frame]:
        options, start, seconds = settings.cameras[camera], None, -1 / self.rate
        for decoded in self._decoded():
            start = (decoded.time or 0) if start is None else start
            stated = -math.inf if decoded.time is None else decoded.time - start
            seconds = stated if stated > seconds else seconds + 1 / self.rate
            picture = decoded.to_ndarray(format="gray16le" if decoded.format.name.startswith("gray16") else "rgb24")
            if quarters := round(decoded.rotation / 90) % 4:
                picture = cv2.rotate(picture, _TURNS[quarters])
            try:
                picture = for_camera(options.kind, picture, options.scale, lossy=True)
            except InputError as error:
                raise InputError(f"{self.path}: {error}") from None
            sec, nanosec = divmod(round(seconds * 1e9), 10**9)
            header = SimpleNamespace(stamp=SimpleNamespace(sec=sec, nanosec=nanosec), frame_id=camera)
            yield Frame(camera, picture, seconds + options.time_offset, seconds, header)
        if start is None:
            raise InputError(f"cannot read any frame of {self.path}: it is damaged, or holds none")

    def _decoded(self) -> Iterator[Any]:
        """Sound may outlast the pictures, so a file is whole if any of its streams reaches its stated length."""
        first, reached, read, broken = math.inf, 0.0, 0, False
        with self._open() as file:
            # On one thread. With several, FFmpeg drops the frames beside a damaged one, and may not report it.
            try:
                for packet in file.demux():
                    if packet.pts is not None:
                        first = min(first, float(packet.pts * packet.time_base))
                        reached = max(reached, float((packet.pts + (packet.duration or 0)) * packet.time_base))
                    if packet.stream is file.streams.video[0]:
                        try:
                            frames: list[Any] = packet.decode()
                        except self._errors:  # The frames after a bad one may be sound.
                            frames, broken = [], True
                        broken |= packet.is_corrupt or any(frame.is_corrupt for frame in frames)
                        read += len(frames)
                        yield from frames
            except self._errors:
                broken = True
        if broken or reached - min(first, 0) < self._seconds - SLACK_FRAMES / self.rate:
            self.damage = f"{self.path} is cut short or damaged; {read} frames could be read"


def video_jobs(videos: Mapping[str, Video], settings: Settings) -> Iterator[Job]:
    """The files are taken to start at the same moment, unless a camera's `time_offset` says otherwise."""
    reference, *others = videos
    partners = {name: _Partner(videos[name].frames(name, settings), videos[name].rate) for name in others}

    def jobs() -> Iterator[Job]:
        for frame in videos[reference].frames(reference, settings):
            paired = {name: found for name, partner in partners.items() if (found := partner.nearest(frame.stamp))}
            yield Job({reference: frame} | paired, 0, settings, lenses={})

    return in_background(jobs())


class _Partner:
    def __init__(self, frames: Iterator[Frame], rate: float) -> None:
        self._frames, self._oldest = frames, max(OLDEST_SECONDS, 2 / rate)
        self._held, self._coming = next(frames, None), next(frames, None)

    def nearest(self, stamp: float) -> Frame | None:
        while self._held and self._coming and self._coming.stamp - stamp <= stamp - self._held.stamp:
            self._held, self._coming = self._coming, next(self._frames, None)
        return self._held if self._held and abs(self._held.stamp - stamp) <= self._oldest else None
