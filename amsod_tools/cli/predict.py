import time
from pathlib import Path
from typing import Annotated, Any

import typer

from amsod_ros.config.settings import Settings, cameras_of, make_settings
from amsod_ros.scheduling.pipeline import Delivery, run_job
from amsod_tools.cli.shared import (
    MaybeDevice,
    MaybeModel,
    ParamsFile,
    ProgressBar,
    complain,
    named,
    open_predictor,
    parameter_values,
)
from amsod_tools.clips import clip_writer
from amsod_tools.overwriting import Outputs, deciding
from amsod_tools.stills import Still, overlay_beside, write_masks
from amsod_tools.videos import Video, is_video, video_jobs
from msn_core import InputError
from msn_core.data.folders import SUFFIXES, Pairing, pair_folders

Source = Annotated[Path | None, typer.Option(help="A picture, a folder of them, or a video.")]


def predict(
    output: Annotated[
        Path,
        typer.Option(
            "--output", "-o", help="A folder for the masks; for one scene a .png; for a video a .mp4, .avi or .jsonl."
        ),
    ],
    rgb: Source = None,
    depth: Source = None,
    thermal: Source = None,
    other: Annotated[list[str] | None, typer.Option(help="NAME=PATH, for a model with more modalities.")] = None,
    model: MaybeModel = None,
    device: MaybeDevice = None,
    overlay: Annotated[bool, typer.Option("--overlay", help="Also write <stem>_overlay.png.")] = False,
    params_file: ParamsFile = None,
) -> None:
    """Write a PNG mask for each scene, named by its stem. Folders are paired by stem, and videos by time."""
    given = {"rgb": rgb, "depth": depth, "thermal": thermal}
    given |= {name: Path(path) for name, path in named(other, "--other").items()}
    sources = {name: path for name, path in given.items() if path}
    _check_exist(sources)
    values = parameter_values(params_file, {"model": model, "device": device})
    settings = make_settings(values, cameras_of(values))
    if any(map(is_video, sources.values())):
        _predict_videos(sources, output, settings, deciding(values), overlay=overlay)
    else:
        _predict_stills(sources, output, settings, deciding(values), overlay=overlay)


def _predict_stills(
    sources: dict[str, Path], output: Path, settings: Settings, options: dict[str, Any], *, overlay: bool
) -> None:
    if is_video(output) or output.suffix.lower() == ".jsonl":
        raise InputError(f"{output} needs a video as the input; for pictures, name a folder or a .png")
    scenes, problems = _find_scenes(sources)
    stills = _stills(scenes, output, options, overlay=overlay)
    if output.is_dir() and any(path.is_dir() for path in sources.values()):
        _check_not_a_set(output, stills)
    for problem in problems:
        complain(problem)
    if not scenes:
        raise typer.Exit(1)
    predictor = open_predictor(settings, sources)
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


def _predict_videos(
    sources: dict[str, Path], output: Path, settings: Settings, options: dict[str, Any], *, overlay: bool
) -> None:
    if not all(map(is_video, sources.values())):
        raise InputError("give a video for every camera, or pictures for every camera, not a mix")
    videos, written = {name: Video(path) for name, path in sources.items()}, 0
    write = clip_writer(output, Outputs("predict", sources, options), overlay=overlay)
    predictor = open_predictor(settings, sources)
    start, stream, first = time.perf_counter(), predictor.stream(), next(iter(videos.values()))
    with ProgressBar() as progress:
        deliveries = (Delivery(job, run_job(stream, job)) for job in video_jobs(videos, settings))
        for written, _ in enumerate(write(deliveries, first.rate), 1):
            progress("predicting", written, first.count)
    print(f"wrote {written} frame(s) to {output} in {time.perf_counter() - start:.1f} s, on {predictor.device}")
    for problem in (problems := [video.damage for video in videos.values() if video.damage]):
        complain(problem)
    if problems:
        raise typer.Exit(1)


def _check_exist(sources: dict[str, Path]) -> None:
    if not sources:
        raise InputError("no picture was given; pass --rgb, --depth or --thermal, with a picture, a folder or a video")
    for path in sources.values():
        if not path.exists():
            raise InputError(f"{path} does not exist")


def _find_scenes(sources: dict[str, Path]) -> Pairing:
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
        blend = overlay_beside(mask) if overlay else None
        for target in (path.resolve() for path in (mask, blend) if path):
            if target in inputs:
                raise InputError(f"a mask would overwrite the input {inputs[target]}; choose another output")
            if target in taken:
                raise InputError(f"two scenes would be written to {target}; rename one of them")
            taken.add(target)
        stills.append(Still(files, outputs := Outputs("predict", files, options), mask, overlay))
        outputs.check(mask, blend)
    return stills


def _check_not_a_set(folder: Path, stills: list[Still]) -> None:
    """A mask beside a picture of the same stem replaces nothing, but that folder could no longer be paired."""
    masks = {still.mask.stem: still.mask for still in stills}
    for path in folder.iterdir():
        if path.suffix.lower() in SUFFIXES and masks.get(path.stem, path) != path:
            raise InputError(f"{path} has the stem that a mask would get; choose another output")
