from typing import Annotated

import typer

from amsod_tools.cli.shared import Model, ProgressBar, markdown_table


def soak(
    minutes: Annotated[float, typer.Option(min=0.1, help="How long to run.")] = 30,
    model: Model = "auto",
    seed: int = 0,
) -> None:
    """Run the node under random switches, camera deaths, clock jumps and corrupt frames.

    It fails on a crash, a gap over 1 s, or memory more than 5% above its level at two minutes.
    """
    from amsod_tools.rehearsal import soak as rehearsal
    from amsod_tools.rehearsal.processes import isolate

    isolate()
    with ProgressBar() as progress:
        figures = rehearsal.soak(minutes, model, seed, lambda elapsed: progress("soaking", elapsed, minutes * 60))
    print(markdown_table([{"figure": name, "value": value or "none"} for name, value in figures.items()]))
    raise typer.Exit(1 if figures["failures"] else 0)
