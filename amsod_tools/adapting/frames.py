"""Picks varied frames from a recording, lines their cameras up, and labels them with a teacher."""

import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from amsod_ros.inputs.job import Job
from amsod_ros.scheduling.pipeline import run_job
from msn_core import InputError, Predictor
from msn_core.data.sets import FOLDERS
from msn_core.objects.result import Result
from msn_core.sensors.colour import to_rgb8
from msn_core.sensors.files import write_png
from msn_core.sensors.prepare import prepare
from msn_core.sensors.view import Array

LONGEST_SIDE = 640
LEAST_FRAMES = 20
# The chosen frames are cut into this many stretches of time, of which these are held out.
STRETCHES, HELD_OUT = 10, (2, 7)
# This share of a stretch on each side of a held-out one is used for neither, as it looks too much the same.
MARGIN = 0.2
# A frame in which a camera is out of line is left out. More than this share of them means that it always is.
MOST_STRAYS = 0.1

Progress = Callable[[str, int, int], None]


def write_set(
    recording: Callable[[], Iterable[Job]], teacher: Predictor, folder: Path, most: int, progress: Progress
) -> None:
    """Write `train` and `test` in `folder`, which appears only once it is whole. A second call goes on from a first."""
    chosen, partial = _choose(recording(), most, progress), folder.with_suffix(".partial")
    done, strays = 0, 0
    for number, job in enumerate(recording()):
        if number in chosen:
            if not (mask := partial / chosen[number] / "GT" / f"{number:07}.png").exists():
                # A stream for each, or smoothing would blend frames that are far apart.
                result = run_job(teacher.stream(), job)
                if not result.rig.strays:
                    _write_scene(result, mask)
                elif (strays := strays + 1) > MOST_STRAYS * len(chosen):
                    problem = f"{result.rig.strays[0]} does not show the same view as {result.rig.reference}"
                    raise InputError(f"{problem}; give its calibration in --params-file, or leave that camera out")
            done += 1
            progress("labelling", done, len(chosen))
    partial.rename(folder)


def _choose(jobs: Iterable[Job], most: int, progress: Progress) -> dict[int, str]:
    """Each chosen frame's split, by its number. Frames are spaced by how much the view changes, not by time."""
    cameras, changes, last = [], [], None
    for number, job in enumerate(jobs):
        kind = job.settings.cameras[job.reference.camera].kind
        glance = prepare(kind, job.reference.picture, 32).pixels.astype(np.float32)
        cameras.append(tuple(job.frames))
        changes.append(0.1 + (0 if last is None else float(np.abs(glance - last).mean())))
        last = glance
        progress("looking through the frames", number, 0)
    counts = Counter(cameras)
    usable = [subset for subset, count in counts.items() if count >= max(LEAST_FRAMES, len(cameras) / 10)]
    if not usable:
        raise InputError(
            f"adapting needs at least {LEAST_FRAMES} frames from the same cameras; found {len(cameras)} in all"
        )
    fullest = max(usable, key=lambda subset: (len(subset), counts[subset]))
    numbers = np.array([number for number, subset in enumerate(cameras) if subset == fullest])
    # Capped, so that a cut between two scenes does not take the share of many frames.
    steps = np.array(changes)[numbers]
    travelled = np.cumsum(np.minimum(steps, max(steps.sum() / most, steps.min())))
    if len(numbers) > most:
        numbers = numbers[np.unique(np.searchsorted(travelled, np.linspace(0, travelled[-1], most, endpoint=False)))]
    return dict(_splits(numbers.tolist()))


def _splits(numbers: Sequence[int]) -> Iterator[tuple[int, str]]:
    for place, number in enumerate(numbers):
        outside = min(abs((place + 0.5) / len(numbers) * STRETCHES - stretch - 0.5) for stretch in HELD_OUT) - 0.5
        if not 0 <= outside < MARGIN:
            yield number, "test" if outside < 0 else "train"


def _write_scene(result: Result, mask: Path) -> None:
    rig = result.rig
    scale = min(1, LONGEST_SIDE / max(rig.size))
    size = max(1, round(rig.size[0] * scale)), max(1, round(rig.size[1] * scale))
    side = max(size)
    pictures: dict[str, Array] = {}
    for name, picture in rig.pictures.items():
        if name == rig.reference and rig.kinds[name] == "colour":
            lined_up = cv2.resize(to_rgb8(picture), size, interpolation=cv2.INTER_AREA)
        elif name == "depth" and (metres := rig.depth(side)) is not None:
            millimetres = (metres * 1000).round() * (metres < 65)
            lined_up = cv2.resize(millimetres.astype(np.uint16), size, interpolation=cv2.INTER_NEAREST_EXACT)
        else:
            pixels = cv2.resize(rig.view(name, side).pixels, size)
            lined_up = pixels[..., 0] if rig.kinds[name] in ("depth", "thermal") else pixels
        pictures[FOLDERS.get(name, name)] = lined_up
    for name, picture in pictures.items():
        (mask.parents[1] / name).mkdir(parents=True, exist_ok=True)
        write_png(mask.parents[1] / name / mask.name, picture)
    # The mask comes last, and whole, because it is what marks the scene as done.
    write_png(unfinished := mask.parents[1] / "mask.png", (cv2.resize(result.grid, size) > 0.5).astype(np.uint8) * 255)
    mask.parent.mkdir(exist_ok=True)
    shutil.move(unfinished, mask)
