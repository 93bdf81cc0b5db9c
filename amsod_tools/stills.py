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
from msn_core.objects.result import Result
from msn_core.parallel import in_parallel
from msn_core.sensors.files import read_in_scene, write_png


class Still(NamedTuple):
    files: Mapping[str, Path]  # By camera.
    outputs: Outputs
    mask: Path
    overlay: bool = False


def write_masks(predictor: Predictor, stills: Sequence[Still], settings: Settings) -> Iterator[InputError | None]:
    """Yields for each scene what was wrong with it, if anything."""

    def write(still: Still) -> InputError | None:
        try:
            result = run_job(predictor.stream(), still_job(still.files, settings))
        except InputError as error:
            return error
        write_pngs(result, still.outputs, still.mask, still.overlay, settings)
        return None

    return in_parallel(write, stills)


def overlay_beside(mask: Path) -> Path:
    return mask.with_stem(f"{mask.stem}_overlay")


def write_pngs(result: Result, outputs: Outputs, mask: Path, overlay: bool, settings: Settings) -> None:
    with outputs.writing(mask) as draft:
        write_png(draft, result.mask)
    if overlay:
        with outputs.writing(overlay_beside(mask)) as draft:
            write_png(draft, result.overlay(settings.overlay_size))


def still_job(files: Mapping[str, Path], settings: Settings) -> Job:
    frames = {}
    for name, path in files.items():
        stored, camera = read_in_scene(path, files.values()), settings.cameras[name]
        try:
            picture = for_camera(camera.kind, stored.upright, camera.scale, lossy=stored.lossy)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        frames[name] = Frame(name, picture, stamp=0, arrival=0)
    return Job(frames, 0, settings, lenses={})
