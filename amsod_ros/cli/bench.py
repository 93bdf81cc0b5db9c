import json
import os
import platform
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from amsod_ros.cli.shared import Device, JsonFile, Model, markdown_table
from msn_core import InputError, Predictor

PARTS = ("network", "predictor", "node", "switches")


def bench(
    parts: Annotated[
        list[str] | None, typer.Argument(help=f"Any of {', '.join(PARTS)}. [default: the first two]")
    ] = None,
    model: Model = "fast",
    device: Device = "auto",
    seconds: Annotated[float, typer.Option(min=0.01, help="How long to time each row.")] = 1,
    peer: Annotated[list[Path] | None, typer.Option(exists=True, help="Also time this ONNX graph on the CPU.")] = None,
    thermal_rate: Annotated[float, typer.Option(min=1, max=60, help="For `switches`; the others run at 30 Hz.")] = 9,
    json_file: JsonFile = None,
) -> None:
    """Measure speed and memory. Run it on an idle machine; `node` and `switches` need ROS."""
    from amsod_ros.bench import offline

    parts = parts or list(PARTS[:2])
    if unknown := [part for part in parts if part not in PARTS]:
        raise InputError(f"unknown part {unknown[0]!r}; use {', '.join(PARTS)}")
    predictor = Predictor(model, device)
    figures: dict[str, Any] = {
        "model": model,
        "device": predictor.device,
        "machine": f"{platform.machine()}, {os.cpu_count()} cores",
    }
    print(f"{model} on {predictor.device}; {figures['machine']}", flush=True)

    def show(name: str, rows: Iterable[dict[str, Any]]) -> None:
        figures[name] = list(rows)
        print(f"\n{name}\n{markdown_table(figures[name])}", flush=True)

    if "predictor" in parts:  # First, so that its memory does not count torch's.
        show("predictor", offline.predictor_sizes(predictor, seconds))
    if peer:
        show("peers", offline.peers(Predictor(model, "cpu"), peer, 5 * seconds))
    if "network" in parts:
        show("network", offline.network(predictor, Predictor(model, device, eager=True), seconds))
    if {"node", "switches"} & set(parts):
        from amsod_ros.bench import live
        from amsod_ros.rehearsal.processes import isolate

        isolate()
        if "node" in parts:
            show("node", live.loads({"model": model, "device": device}, 8 * seconds))
        if "switches" in parts:
            show("switches", live.switches({"model": model, "device": device}, 3 * seconds, thermal_rate))
    if json_file:
        json_file.write_text(json.dumps(figures, indent=1))
