"""Writes a video's results, under the rule for outputs."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

from amsod_ros.scheduling.pipeline import Delivery
from amsod_tools.overwriting import Outputs
from amsod_tools.stills import write_pngs
from amsod_tools.videos import is_video
from amsod_tools.writers import VIDEO_CODECS, JsonWriter, VideoWriter
from msn_core import InputError
from msn_core.parallel import in_parallel

# Takes the results and the video's rate, and yields once for each result that it has written.
ClipWriter = Callable[[Iterable[Delivery], float], Iterator[None]]


def clip_writer(output: Path, files: Outputs, *, overlay: bool) -> ClipWriter:
    """Refuses an output that cannot or may not be written, before any work is done."""
    suffix = "" if output.is_dir() else output.suffix.lower()
    if suffix in (*VIDEO_CODECS, ".jsonl"):
        files.check(output)
        return partial(_write_file, output, files)
    if suffix == ".png" or is_video(output):
        raise InputError(f"a video cannot be written to {output}; name a folder, a .mp4, a .avi or a .jsonl")
    files.check(output / "000000.png", *output.glob("[0-9]" * 6 + "*.png"))
    return partial(_write_masks, output, files, overlay)


def _write_file(output: Path, files: Outputs, deliveries: Iterable[Delivery], rate: float) -> Iterator[None]:
    with files.writing(output) as draft:
        writer = VideoWriter(draft, rate) if is_video(output) else JsonWriter(draft)
        with closing(writer):
            yield from map(writer.write, deliveries)


def _write_masks(
    folder: Path, files: Outputs, overlay: bool, deliveries: Iterable[Delivery], _: float
) -> Iterator[None]:
    def tracked() -> Iterator[Delivery]:
        for delivery in deliveries:
            _ = overlay and delivery.result.seen  # Before the next frame, or the ids would not last.
            yield delivery

    def write(numbered: tuple[int, Delivery]) -> None:
        mask, delivery = folder / f"{numbered[0]:06}.png", numbered[1]
        write_pngs(delivery.result, files, mask, overlay, delivery.job.settings)

    return in_parallel(write, enumerate(tracked()))
