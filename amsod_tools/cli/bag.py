from contextlib import closing
from enum import Enum
from itertools import count
from pathlib import Path
from typing import Annotated

import typer

from amsod_ros.conditions import Condition
from amsod_ros.inputs.findings import geometry_findings
from amsod_tools.cli.shared import (
    MaybeDevice,
    MaybeModel,
    Modalities,
    ParamsFile,
    ProgressBar,
    complain,
    markdown_table,
    named,
    open_predictor,
    parameter_values,
)
from amsod_tools.overwriting import Outputs, deciding
from amsod_tools.writers import VIDEO_CODECS, JsonWriter, PngWriter, VideoWriter, Writer, writing
from msn_core import InputError

Topic = Annotated[str | None, typer.Option(help="With no topic given, all are guessed.")]


class Format(str, Enum):
    mcap = "mcap"
    sqlite = "sqlite"
    png = "png"


def bag(
    path: Annotated[Path, typer.Argument(help="A rosbag2 folder, or one .mcap or .db3 file.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="A folder, a .jsonl of objects, or a .mp4 or .avi.")],
    form: Annotated[Format, typer.Option("--format", help="What goes in the folder.")] = Format.mcap,
    compare: Annotated[bool, typer.Option("--compare", help="A video of all subsets, and a table of them.")] = False,
    rgb_topic: Topic = None,
    depth_topic: Topic = None,
    thermal_topic: Topic = None,
    other_topic: Annotated[list[str] | None, typer.Option(help="NAME=TOPIC, for a further camera.")] = None,
    target_frame: Annotated[str | None, typer.Option(help="The TF frame to place objects in.")] = None,
    modalities: Modalities = None,
    model: MaybeModel = None,
    device: MaybeDevice = None,
    params_file: ParamsFile = None,
) -> None:
    """Run every frame of a bag through the node's matching and model. It needs no ROS."""
    from amsod_tools.bags.compare import Comparison
    from amsod_tools.bags.playback import Playback, settings_for
    from amsod_tools.bags.reader import Bag
    from amsod_tools.bags.writers import BagWriter

    is_video, is_json = output.suffix.lower() in VIDEO_CODECS, output.suffix.lower() == ".jsonl"
    if compare and not is_video:
        raise InputError(f"--compare writes a video, so the output must end in {' or '.join(VIDEO_CODECS)}")
    options = {"rgb.topic": rgb_topic, "depth.topic": depth_topic, "thermal.topic": thermal_topic}
    options |= {f"{name}.topic": topic for name, topic in named(other_topic, "--other-topic").items()}
    options |= {"active_modalities": modalities, "model": model, "device": device, "target_frame": target_frame}
    values = parameter_values(params_file, options)
    outputs = Outputs("bag", path, deciding(values), form.value, compare)
    outputs.check_whole(output)
    settings = settings_for(source := Bag(path), values)
    topics = {name: settings.cameras[name].topic for name in settings.active_modalities}
    print("; ".join(f"{name} from {topic}" for name, topic in topics.items()), flush=True)
    predictor = open_predictor(settings, topics)
    playback = Playback(source, settings)
    total, read, masks = sum(source.topics[topic][1] for topic in topics.values()), count(1), 0
    with writing(output), outputs.recording(output), ProgressBar() as progress:
        writer: Writer
        if is_video:
            writer = Comparison(predictor, settings.active_modalities, output) if compare else VideoWriter(output)
        elif is_json:
            writer = JsonWriter(output)
        else:
            writer = PngWriter(output) if form is Format.png else BagWriter(output, sqlite=form is Format.sqlite)
        with closing(writer):
            objects = is_json or (is_video and not compare)
            stream = predictor.stream()
            for delivery in playback.deliveries(stream, lambda: progress("frames", next(read), total), objects=objects):
                writer.write(delivery)
                masks += 1
    problems = list(source.damage.values())
    # A recording's first frames often come before its first transform, so only a lack of all is a failure.
    for condition, finding in playback.missing.items():
        if condition is Condition.NO_EXTRINSICS:
            complain(finding.sentence)
        elif is_json and playback.unplaced < masks:
            complain(f"in {playback.unplaced} of {masks} frame(s): {finding.sentence}")
        elif is_json:
            problems.append(finding.sentence)
    for finding in geometry_findings(playback.intake):
        if is_json or finding.condition is Condition.BAD_INFO:
            complain(finding.sentence)
    for name, topic in topics.items():
        if (health := playback.intake.matcher.health[name]).bad_frames:
            problems.append(f"skipped {health.bad_frames} undecodable frame(s) on {topic}; the last: {health.error}")
    for problem in problems:
        complain(problem)
    masks = writer.compared if isinstance(writer, Comparison) else masks
    if not masks:
        raise InputError("no frames could be matched" + (" from all the cameras at once" if compare else ""))
    if isinstance(writer, Comparison):
        print(markdown_table(writer.table()))
    print(f"wrote {masks} frame(s) to {output}")
    raise typer.Exit(1 if problems else 0)
