import json
import platform
import re
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, NamedTuple

import typer

from amsod_tools.bench.timing import Row, time_in_turns
from amsod_tools.cli.shared import Device, JsonFile, markdown_table
from amsod_tools.overwriting import Outputs, deciding
from msn_core import InputError, Predictor
from msn_core.modalities import COLOUR
from msn_core.parallel import allowed_cores
from msn_core.sensors.prepare import check_size

# In the order of running: those that report this process's memory come before those that import torch.
INTERFACES = ("predictor", "registered", "predict", "bag", "evaluate")
LIVE = ("node", "node-sizes", "latency", "switches")
PARTS = (*INTERFACES, "network", "tracking", *LIVE, "train", "objects")
SIZES = ("160x120", "640x480", "1280x720", "1920x1080", "3840x2160")
SHIPPED = ("fast", "balanced", "accurate")
GRAPHS, PROGRAM = (".onnx", ".xml"), ".pt2"


class _Plan(NamedTuple):
    predictor: Predictor
    device: str
    sizes: list[tuple[int, int]]
    seconds: float
    thermal_rate: float
    data: Path | None


def bench(
    parts: Annotated[
        list[str] | None, typer.Argument(help=f"all, or any of {', '.join(PARTS)}. [default: predictor network]")
    ] = None,
    model: Annotated[
        str, typer.Option(help="auto, fast, balanced, accurate, paper (untrained), or the path of a checkpoint.")
    ] = "auto",
    device: Device = "auto",
    seconds: Annotated[float, typer.Option(min=0.01, help="Scales how long each row is timed.")] = 1,
    size: Annotated[list[str] | None, typer.Option(help=f"Only this size. [default: {', '.join(SIZES)}]")] = None,
    peer: Annotated[
        list[Path] | None,
        typer.Option(exists=True, help="Time this .onnx or .xml graph, or .pt2 program, against the model on the CPU."),
    ] = None,
    plot: Annotated[Path | None, typer.Option(help="Draw accuracy against speed into this picture.")] = None,
    score: Annotated[
        list[str] | None,
        typer.Option(help="NAME=S, the DUTS-TE score of a model or peer, for --plot. [default: validation scores]"),
    ] = None,
    thermal_rate: Annotated[float, typer.Option(min=1, max=60, help="For `switches`; the others run at 30 Hz.")] = 9,
    data: Annotated[Path | None, typer.Option(help="For `objects`: the folder of the sets in docs/objects.md.")] = None,
    json_file: JsonFile = None,
) -> None:
    """Measure speed and memory. Run it on an idle machine. node, node-sizes, latency and switches need ROS."""
    usual = [] if peer or plot else ["predictor", "network"]
    wanted = list(PARTS[: None if data else -1]) if parts == ["all"] else parts or usual
    if "objects" in wanted and not data:
        raise InputError("the part `objects` needs --data")
    if unknown := [part for part in wanted if part not in PARTS]:
        raise InputError(f"unknown part {unknown[0]!r}; use all, or any of {', '.join(PARTS)}")
    sizes = [_read_size(text) for text in size or SIZES]
    if other := [path for path in peer or () if path.suffix not in (*GRAPHS, PROGRAM)]:
        raise InputError(f"{other[0]} must be an .onnx or OpenVINO .xml graph, or a .pt2 from torch.export.save")
    graphs = [path for path in peer or () if path.suffix in GRAPHS]
    scores = _read_scores(score, [*SHIPPED, Path(model).stem, *(path.stem for path in graphs)])
    outputs = Outputs("bench", sorted(set(wanted)), deciding({"model": model}), device, sizes, peer, thermal_rate)
    outputs.check(json_file, plot)
    with TemporaryDirectory() as folder:
        predictor = Predictor(_untrained(model, Path(folder)) if model == "paper" else model, device)
        machine = f"{platform.machine()}, {allowed_cores()} cores"
        figures: dict[str, Any] = {"model": predictor.name, "device": predictor.device, "machine": machine}
        print(f"{predictor.name} on {predictor.device}; {machine}", flush=True)

        def show(name: str, rows: Iterable[Row]) -> None:
            figures[name] = list(rows)
            print(f"\n{name}\n{markdown_table(figures[name])}", flush=True)
            if json_file:
                outputs.write_text(json_file, json.dumps(figures, indent=1))

        for part in sorted(set(wanted), key=PARTS.index):
            show(part, _measure(part, _Plan(predictor, device, sizes, seconds, thermal_rate, data)))
        if peer or plot:
            from amsod_tools.bench import peers

            others = [name for name in SHIPPED if plot and (name in scores or not scores)]
            names = {Path(name).stem: name for name in (*others, predictor.name)}
            models = {label: Predictor(name, "cpu" if peer else device) for label, name in names.items()}
            if graphs or plot:
                show("peers", peers.networks(models, graphs, seconds))
            if programs := [path for path in peer or () if path.suffix == PROGRAM]:
                show("peers in PyTorch", peers.programs(models, programs, seconds))
            if plot:
                with outputs.writing(plot) as draft:
                    _draw(figures["peers"], models, scores, draft)


def _read_scores(entries: list[str] | None, known: list[str]) -> dict[str, float]:
    scores = dict(entry.partition("=")[::2] for entry in entries or ())
    for name, text in scores.items():
        if name not in known:
            raise InputError(f"--score names {name!r}, which is none of {', '.join(dict.fromkeys(known))}")
        if not re.fullmatch(r"0?\.\d+", text):
            raise InputError(f"a score is written as {name}=0.861, not {name}={text}")
    return {name: float(text) for name, text in scores.items()}


def _draw(rows: list[Row], models: dict[str, Predictor], scores: dict[str, float], path: Path) -> None:
    from amsod_tools.bench.chart import chart

    validation = {name: found for name, one in models.items() if (found := one.checkpoint.expected_accuracy((COLOUR,)))}
    figure = chart(rows, scores or validation, f"S-measure on {'DUTS-TE' if scores else 'the validation sets'}")
    figure.savefig(path, dpi=110, format=path.suffix[1:] or "png")


def _untrained(recipe: str, folder: Path) -> Path:
    from amsod_tools.bench.network import untrained

    return untrained(recipe, folder)


def _read_size(text: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"(\d+) ?x ?(\d+)", text.strip().lower())):
        raise InputError(f"a size is written as 640x480, not {text!r}")
    check_size(int(found[1]), int(found[2]))
    return int(found[1]), int(found[2])


def _measure(part: str, plan: _Plan) -> Iterable[Row]:
    """Each part imports its own libraries, so that it runs where the others' are missing."""
    if part in LIVE:
        return _measure_live(part, plan)
    if part in INTERFACES:
        from amsod_tools.bench.interfaces import measure

        return measure(part, plan.predictor, plan.sizes, plan.seconds)
    if part == "tracking":
        from amsod_tools.bench.tracking import added_time

        return added_time(max(3, round(100 * plan.seconds)))
    if part == "objects" and plan.data:
        from amsod_tools.bench.objects import measure as measure_objects

        return measure_objects(plan.predictor, plan.data)
    if part == "train":
        from amsod_tools.bench.training import steps

        return steps(plan.predictor.checkpoint, plan.sizes, max(2, round(5 * plan.seconds)))
    from amsod_tools.bench.network import network

    return network(plan.predictor, Predictor(plan.predictor.name, plan.device, eager=True), plan.seconds)


def _measure_live(part: str, plan: _Plan) -> Iterable[Row]:
    from amsod_tools.bench import live
    from amsod_tools.rehearsal.processes import isolate

    isolate()
    parameters = {"model": plan.predictor.name, "device": plan.device}
    if part == "node":
        return live.loads(parameters, 8 * plan.seconds)
    if part == "node-sizes":
        return live.at_sizes(parameters, plan.sizes, 1.5 * plan.seconds)
    if part == "switches":
        return live.switches(parameters, 3 * plan.seconds, plan.thermal_rate)
    from amsod_tools.bench.network import network_run

    # Most sets reuse the thermal camera's features, so the median one encodes only these two.
    network = time_in_turns({part: network_run(plan.predictor, ("rgb", "depth"))}, plan.seconds)[part]
    return live.against_rivals(parameters, network.p50, 12 * plan.seconds)
