import json
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from amsod_ros.config.settings import cameras_of, make_settings
from amsod_ros.inputs.job import Job
from amsod_tools.cli.shared import Device, ParamsFile, ProgressBar, complain, markdown_table, parameter_values
from amsod_tools.overwriting import Outputs, deciding
from amsod_tools.stills import still_job
from amsod_tools.videos import Video, is_video, video_jobs
from msn_core import InputError, Predictor
from msn_core.data.folders import pair_folders
from msn_core.data.sets import camera_folders
from msn_core.sensors.files import write_png

Topic = Annotated[str | None, typer.Option(help="For a bag. With no topic given, all are guessed.")]
# How to read a recording from its start, and how to ask what was wrong with it.
Recording = tuple[Callable[[], Iterable[Job]], Callable[[], str]]
# Kept from the time for what follows the tuning: exporting the result, and scoring it.
FINISHING_SHARE = 0.06


def adapt(
    path: Annotated[Path, typer.Argument(exists=True, help="A bag, a video, or a folder with RGB, D or T folders.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The run's folder. A run that is there goes on.")],
    model: Annotated[str, typer.Option(help="The model to tune: fast, balanced, or a checkpoint's path.")] = "fast",
    teacher: Annotated[str, typer.Option(help="The model that labels the frames.")] = "accurate",
    minutes: Annotated[float, typer.Option(min=0, help="About how long the whole command may take.")] = 15,
    frames: Annotated[int, typer.Option(min=20, max=5000, help="The most frames to label.")] = 300,
    rgb_topic: Topic = None,
    depth_topic: Topic = None,
    thermal_topic: Topic = None,
    device: Device = "auto",
    params_file: ParamsFile = None,
) -> None:
    """Label your own recording with a larger model, and tune a faster one on it."""
    deadline = time.monotonic() + 60 * minutes * (1 - FINISHING_SHARE)
    from amsod_tools.adapting.frames import write_set
    from amsod_tools.adapting.review import agreement, contact_sheet, remaining
    from amsod_tools.adapting.tuning import tune

    topics = {"rgb.topic": rgb_topic, "depth.topic": depth_topic, "thermal.topic": thermal_topic}
    values = parameter_values(params_file, topics | {"model": teacher})
    recording, damage = _open(path, values)
    student = Predictor(model, device)
    if student.checkpoint.path.resolve().is_relative_to(output.resolve()):
        raise InputError(f"the model to tune is inside {output}, where it would be replaced; choose another output")
    _claim(output, path, Outputs("adapt", path, frames, deciding(values)))
    config, labelled, sheet = student.checkpoint.config, output / "frames", output / "contact-sheet.png"
    with ProgressBar() as progress:
        if not labelled.exists():
            write_set(recording, Predictor(teacher, device), labelled, frames, progress)
        train, held_out = splits = [remaining(labelled / split, config) for split in ("train", "test")]
        write_png(sheet, contact_sheet(splits, config))
        print(
            f"tuning on {len(train.scenes)} frames; {len(held_out.scenes)} from other stretches are held out",
            flush=True,
        )
        before = agreement(student, held_out)
        tuned = tune(student.checkpoint, train, output, deadline, progress)
        after = agreement(Predictor(tuned, device), held_out)
    rows = [{"cameras": ",".join(s), "IoU before": f"{before[s]:.3f}", "IoU after": f"{after[s]:.3f}"} for s in before]
    print(markdown_table(rows))
    print("This is agreement with the teacher on the held-out frames, not accuracy: the labels are model-labelled.")
    print(f"To correct them, look through {sheet}, repaint or delete files in {labelled}, and run this again.")
    if sum(after.values()) > sum(before.values()):
        print(f"wrote {tuned}; run it with model:={tuned.resolve()}")
    else:
        print(f"wrote {tuned}, but it is no better than {student.name}; keep that, or allow more time")
    if problem := damage():
        complain(problem)
        raise typer.Exit(1)


def _claim(folder: Path, recording: Path, outputs: Outputs) -> None:
    note = folder / "adapt.json"
    if folder.is_dir() and any(folder.iterdir()) and not (note.is_file() and outputs.wrote(note)):
        job = "a run on this recording with this teacher, these cameras and as many frames"
        raise InputError(f"{folder} holds something other than {job}; choose another output")
    outputs.write_text(note, json.dumps({"recording": str(recording.resolve())}))


def _open(path: Path, values: dict[str, Any]) -> Recording:
    folders = any(inner.is_dir() for inner in path.glob("*")) and not (path / "metadata.yaml").exists()
    if not (folders or is_video(path)):
        return _open_bag(path, values)
    settings = make_settings(values, cameras_of(values))
    if folders:
        scenes, problems = pair_folders(camera_folders(path, list(settings.cameras)))
        return lambda: (still_job(files, settings) for files in scenes.values()), lambda: "".join(problems[:1])
    video = Video(path)
    return lambda: video_jobs({"rgb": video}, settings), lambda: video.damage


def _open_bag(path: Path, values: dict[str, Any]) -> Recording:
    from amsod_tools.bags.playback import Playback, settings_for
    from amsod_tools.bags.reader import Bag

    bag = Bag(path)
    settings = settings_for(bag, values)
    return lambda: Playback(bag, settings).jobs(), lambda: "; ".join(bag.damage.values())
