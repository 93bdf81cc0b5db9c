"""Masks for scenes that are stored as picture files."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from amsod_ros.config.settings import Settings
from amsod_ros.inputs.decode import for_camera
from amsod_ros.scheduling.pipeline import Result
from msn_core import InputError, Predictor
from msn_core.parallel import in_parallel
from msn_core.sensors.files import read_picture, write_png


def write_masks(
    predictor: Predictor, scenes: Mapping[Path, Mapping[str, Path]], settings: Settings, *, overlay: bool = False
) -> Iterator[InputError | None]:
    """`scenes` has each camera's file, by the path of the mask. Yields for each what was wrong with it, if anything."""

    def write(target: Path) -> InputError | None:
        try:
            result = _predict(predictor, scenes[target], settings)
        except InputError as error:
            return error
        target.parent.mkdir(parents=True, exist_ok=True)
        write_png(target, result.mask)
        if overlay:
            write_png(target.with_stem(f"{target.stem}_overlay"), result.overlay())
        return None

    return in_parallel(write, scenes)


def _predict(predictor: Predictor, files: Mapping[str, Path], settings: Settings) -> Result:
    pictures = {}
    for name, path in files.items():
        picture = read_picture(path)
        try:
            pictures[name] = for_camera(name, picture, settings.cameras["depth"].scale)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
    rig = predictor.rig(pictures, settings.placements)
    return Result(rig, predictor.infer(rig), settings)
