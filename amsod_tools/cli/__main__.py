import logging
import sys

import typer

from amsod_ros.dependencies import explain_missing
from amsod_tools.cli import (
    adapt,
    bag,
    bench,
    compare,
    dataset,
    demo,
    doctor,
    evaluate,
    export,
    predict,
    prepare,
    replay,
    soak,
    stress,
    train,
)
from amsod_tools.cli.shared import complain
from msn_core import AmsodError

app = typer.Typer(
    help="Find salient objects with any mix of colour, depth and thermal cameras.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    demo.demo,
    prepare.prepare,
    predict.predict,
    bag.bag,
    doctor.doctor,
    replay.replay,
    dataset.dataset,
    adapt.adapt,
    train.train,
    evaluate.evaluate,
    stress.stress,
    compare.compare,
    export.export,
    bench.bench,
    soak.soak,
):
    app.command()(command)


def main() -> None:
    log = logging.getLogger("msn_core")
    log.handlers, log.level = [logging.StreamHandler()], logging.INFO
    try:
        sys.exit(app(prog_name="amsod", args=sys.argv[1:] or ["--help"], standalone_mode=False) or 0)
    except ModuleNotFoundError as error:
        complain(explain_missing(error))
    except (AmsodError, OSError) as error:
        complain(str(error))
    except Exception as error:
        # A mistake in the options. Its class is click's or typer's own, depending on typer's version.
        if not hasattr(error, "format_message"):
            raise
        complain(f"{error.format_message().rstrip('.')}; see --help")
    sys.exit(1)


if __name__ == "__main__":
    main()
