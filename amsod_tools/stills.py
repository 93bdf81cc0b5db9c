"""Masks for scenes that are stored as picture files."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from amsod_ros.config.settings import Settings
from amsod_ros.inputs.decode import for_camera
from amsod_ros.inputs.frames import Frame
from amsod_ros.inputs.job import Job
from amsod_ros.scheduling.pipeline import run_job
from amsod_tools.overwriting import Outputs
from msn_core import InputError, Predictor
from msn_core.parallel import in_parallel
from msn_core.sensors.files import read_together, write_png


class Still(NamedTuple):
    files: Mapping[str, Path]  # By camera.
    outputs: Outputs
    mask: Path
    overlay: Path | None = None


def write_masks(predictor: Predictor, stills: Sequence[Still], settings: Settings) -> Iterator[InputError | None]:
    """Yields for each scene what was wrong with it, if anything."""

    def write(still: Still) -> InputError | None:
        try:
            result = run_job(predictor.stream(), still_job(still.files, settings))
        except InputError as error:
            return error
        with still.outputs.writing(still.mask) as draft:
            write_png(draft, result.mask)
        if still.overlay:
            with still.outputs.writing(still.overlay) as draft:
                write_png(draft, result.overlay(settings.overlay_size))
        return None

    return in_parallel(write, stills)


def still_job(files: Mapping[str, Path], settings: Settings) -> Job:
    frames = {}
    for name, stored in read_together(files).items():
        camera = settings.cameras[name]
        try:
            picture = for_camera(camera.kind, stored.upright, camera.scale, lossy=stored.lossy)
        except InputError as error:
            raise InputError(f"{files[name]}: {error}") from None
        frames[name] = Frame(name, picture, stamp=0, arrival=0)
    return Job(frames, 0, settings, lenses={})
