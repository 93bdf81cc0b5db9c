"""Options and terminal output that the subcommands share."""

import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TextColumn

from amsod_ros.config.settings import Settings
from amsod_ros.parameter_file import read_parameter_file
from msn_core import InputError, Predictor
from msn_core.modalities import Subset, parse_subset

Model = Annotated[str, typer.Option(help="auto, fast, balanced, accurate, or the path of a checkpoint.")]
MaybeModel = Annotated[
    str | None, typer.Option(help="auto (the default), fast, balanced, accurate, or the path of a checkpoint.")
]
Device = Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N.")]
MaybeDevice = Annotated[str | None, typer.Option(help="auto (the default), cpu, cuda or cuda:N.")]
Modalities = Annotated[str | None, typer.Option(help="The cameras to use, such as rgb,thermal.")]
ParamsFile = Annotated[Path | None, typer.Option(help="The node's parameter file, for calibration and the like.")]
Pictures = Annotated[Path | None, typer.Option(help="A picture, or a folder of them.")]
JsonFile = Annotated[Path | None, typer.Option("--json", help="Also write the figures to this file.")]


def complain(message: str) -> None:
    print(f"amsod: {' '.join(message.splitlines())}", file=sys.stderr)


def parameter_values(params_file: Path | None, options: Mapping[str, Any]) -> dict[str, Any]:
    """A parameter file's values, under the options that the user gave."""
    values = read_parameter_file(params_file) if params_file else {}
    return values | {name: value for name, value in options.items() if value is not None}


def named(entries: list[str] | None, option: str) -> dict[str, str]:
    """The values of an option that is written as NAME=VALUE."""
    for entry in entries or ():
        if not all(entry.partition("=")):
            raise InputError(f"{option} needs a camera's name, = and a value, not {entry!r}")
    return {name: value for name, _, value in (entry.partition("=") for entry in entries or ())}


def open_predictor(settings: Settings, cameras: Iterable[str]) -> Predictor:
    predictor = Predictor(settings.model, settings.device, threads=settings.threads)
    predictor.check_cameras(cameras)
    return predictor


def some_cameras(names: str, known: Sequence[str]) -> Subset:
    if not (subset := parse_subset(names, known)):
        raise InputError(f"name at least one modality of {', '.join(known)}")
    return subset


def markdown_table(rows: Sequence[Mapping[str, Any]]) -> str:
    """Aligned, so that it reads as well in a terminal as in a page."""
    columns = list(dict.fromkeys(name for row in rows for name in row))
    lines = [columns, *([row.get(name, "") for name in columns] for row in rows)]
    cells = [[" ".join(str(cell).split()).replace("|", "\\|") for cell in line] for line in lines]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in cells)


class ProgressBar:
    """A bar on a terminal, and a line now and then in a log."""

    def __init__(self) -> None:
        columns = (*Progress.get_default_columns()[1:], MofNCompleteColumn())
        label = TextColumn("{task.description}", markup=False)
        self._bar = Progress(
            label, *columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()
        )
        self._task = self._bar.add_task("")
        self._printed_at, self._printed = time.monotonic(), False

    def __enter__(self) -> "ProgressBar":
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._bar.disable:
            self._bar.stop()

    def __call__(self, what: str, done: float, total: float, note: str = "") -> None:
        self._bar.update(self._task, description=f"{what} {note}".strip(), completed=done, total=total)
        # A log that stopped short of the end would look like a stall.
        ending = self._printed and done == total
        if self._bar.disable and (ending or time.monotonic() - self._printed_at > 20):
            self._printed_at, self._printed = time.monotonic(), done != total
            print(f"{time.strftime('%X')} {what}: {done:.0f}/{total:.0f} {note}".strip(), file=sys.stderr, flush=True)
