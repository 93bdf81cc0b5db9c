import time
from pathlib import Path
from typing import Annotated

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
from amsod_tools.stills import write_masks
from msn_core import InputError, Predictor
from msn_core.data.folders import Pairing, pair_folders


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
    targets = _targets(scenes, output)
    values = parameter_values(params_file, {"model": model, "device": device})
    settings = make_settings(values, cameras_of(values))
    for problem in problems:
        complain(problem)
    if not scenes:
        raise typer.Exit(1)
    predictor = Predictor(settings.model, settings.device, threads=settings.threads)
    check_modalities(sources, predictor.modalities)
    written, start = 0, time.perf_counter()
    with ProgressBar() as progress:
        by_target = {targets[stem]: files for stem, files in scenes.items()}
        for done, error in enumerate(write_masks(predictor, by_target, settings, overlay=overlay), 1):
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


def _targets(scenes: dict[str, dict[str, Path]], output: Path) -> dict[str, Path]:
    if output.suffix.lower() == ".png" and not output.is_dir():
        if len(scenes) > 1:
            raise InputError(f"{output} can hold one mask, but there are {len(scenes)} scenes; name a folder")
        targets = dict.fromkeys(scenes, output)
    else:
        targets = {stem: output / f"{stem}.png" for stem in scenes}
    written = {target.resolve() for target in targets.values() if target.exists()}
    for path in (path for files in scenes.values() for path in files.values()) if written else ():
        if path.resolve() in written:
            raise InputError(f"a mask would overwrite the input {path}; choose another output")
    return targets
