import time
from pathlib import Path
from typing import Annotated, Any

import typer

from amsod_ros.config.settings import cameras_of, make_settings
from amsod_tools.cli.shared import (
    MaybeDevice,
    MaybeModel,
    ParamsFile,
    Pictures,
    ProgressBar,
    check_modalities,
    complain,
    named,
    parameter_values,
)
from amsod_tools.overwriting import Outputs, deciding
from amsod_tools.stills import Still, write_masks
from msn_core import InputError, Predictor
from msn_core.data.folders import SUFFIXES, Pairing, pair_folders


def predict(
    output: Annotated[Path, typer.Option("--output", "-o", help="A folder for the masks; for one scene, also a .png.")],
    rgb: Pictures = None,
    depth: Pictures = None,
    thermal: Pictures = None,
    other: Annotated[list[str] | None, typer.Option(help="NAME=PATH, for a model with more modalities.")] = None,
    model: MaybeModel = None,
    device: MaybeDevice = None,
    overlay: Annotated[bool, typer.Option("--overlay", help="Also write <stem>_overlay.png.")] = False,
    params_file: ParamsFile = None,
) -> None:
    """Write a PNG mask for each scene, named by its stem. Folders are paired by stem."""
    given = {"rgb": rgb, "depth": depth, "thermal": thermal}
    given |= {name: Path(path) for name, path in named(other, "--other").items()}
    sources = {name: path for name, path in given.items() if path}
    scenes, problems = _find_scenes(sources)
    values = parameter_values(params_file, {"model": model, "device": device})
    settings = make_settings(values, cameras_of(values))
    stills = _stills(scenes, output, deciding(values), overlay=overlay)
    if output.is_dir() and any(path.is_dir() for path in sources.values()):
        _check_not_a_set(output, stills)
    for problem in problems:
        complain(problem)
    if not scenes:
        raise typer.Exit(1)
    predictor = Predictor(settings.model, settings.device, threads=settings.threads)
    check_modalities(sources, predictor.modalities)
    written, start = 0, time.perf_counter()
    with ProgressBar() as progress:
        for done, error in enumerate(write_masks(predictor, stills, settings), 1):
            if error:
                complain(str(error))
            written += not error
            progress("predicting", done, len(scenes))
    if written:
        print(f"wrote {written} mask(s) to {output} in {time.perf_counter() - start:.1f} s, on {predictor.device}")
    if problems or written < len(scenes):
        raise typer.Exit(1)


def _find_scenes(sources: dict[str, Path]) -> Pairing:
    if not sources:
        raise InputError("no picture was given; pass --rgb, --depth or --thermal, with a file or a folder")
    for path in sources.values():
        if not path.exists():
            raise InputError(f"{path} does not exist")
    if all(path.is_dir() for path in sources.values()):
        return pair_folders(sources)
    if any(path.is_dir() for path in sources.values()):
        raise InputError("give a file for every camera, or a folder for every camera, not a mix")
    return Pairing({next(iter(sources.values())).stem: sources}, [])


def _stills(scenes: dict[str, dict[str, Path]], output: Path, options: dict[str, Any], *, overlay: bool) -> list[Still]:
    """Each scene is a job of its own, so a folder may be run again when it has grown."""
    one_file = output.suffix.lower() == ".png" and not output.is_dir()
    if one_file and len(scenes) > 1:
        raise InputError(f"{output} can hold one mask, but there are {len(scenes)} scenes; name a folder")
    inputs = {path.resolve(): path for files in scenes.values() for path in files.values()}
    stills, taken = [], set[Path]()
    for stem, files in scenes.items():
        mask = output if one_file else output / f"{stem}.png"
        blend = mask.with_stem(f"{mask.stem}_overlay") if overlay else None
        for target in (path.resolve() for path in (mask, blend) if path):
            if target in inputs:
                raise InputError(f"a mask would overwrite the input {inputs[target]}; choose another output")
            if target in taken:
                raise InputError(f"two scenes would be written to {target}; rename one of them")
            taken.add(target)
        stills.append(Still(files, outputs := Outputs("predict", files, options), mask, blend))
        outputs.check(mask, blend)
    return stills


def _check_not_a_set(folder: Path, stills: list[Still]) -> None:
    """A mask beside a picture of the same stem replaces nothing, but that folder could no longer be paired."""
    masks = {still.mask.stem: still.mask for still in stills}
    for path in folder.iterdir():
        if path.suffix.lower() in SUFFIXES and masks.get(path.stem, path) != path:
            raise InputError(f"{path} has the stem that a mask would get; choose another output")
