"""Masks for scenes that are stored as picture files."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from amsod_ros.config.settings import Settings
from amsod_ros.inputs.decode import for_camera
from amsod_ros.inputs.frames import Frame
from amsod_ros.inputs.job import Job
from amsod_ros.scheduling.pipeline import run_job
from msn_core import InputError, Predictor
from msn_core.parallel import in_parallel
from msn_core.sensors.files import read_picture, write_png


def write_masks(
    predictor: Predictor, scenes: Mapping[Path, Mapping[str, Path]], settings: Settings, *, overlay: bool = False
) -> Iterator[InputError | None]:
    """`scenes` has each camera's file, by the path of the mask. Yields for each what was wrong with it, if anything."""

    def write(target: Path) -> InputError | None:
        try:
            result = run_job(predictor.stream(), _job(scenes[target], settings))
        except InputError as error:
            return error
        target.parent.mkdir(parents=True, exist_ok=True)
        write_png(target, result.mask)
        if overlay:
            write_png(target.with_stem(f"{target.stem}_overlay"), result.overlay(settings.overlay_size))
        return None

    return in_parallel(write, scenes)


def _job(files: Mapping[str, Path], settings: Settings) -> Job:
    frames = {}
    for name, path in files.items():
        picture, camera = read_picture(path), settings.cameras[name]
        try:
            frames[name] = Frame(name, for_camera(camera.kind, picture, camera.scale), stamp=0, arrival=0)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
    return Job(frames, 0, settings, lenses={})
