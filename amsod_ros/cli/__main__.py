import logging
import sys

import typer

from amsod_ros.cli import bag, bench, demo, doctor, evaluate, export, predict, replay, soak, train
from amsod_ros.cli.shared import complain
from amsod_ros.dependencies import explain_missing
from msn_core import AmsodError

app = typer.Typer(
    help="Find salient objects with any mix of colour, depth and thermal cameras.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    demo.demo,
    predict.predict,
    bag.bag,
    doctor.doctor,
    replay.replay,
    train.train,
    evaluate.evaluate,
    export.export,
    bench.bench,
    soak.soak,
):
    app.command()(command)


def main() -> None:
    logging.getLogger("msn_core").addHandler(logging.StreamHandler())
    logging.getLogger("msn_core").setLevel(logging.INFO)
    try:
        app(prog_name="amsod")
    except ModuleNotFoundError as error:
        complain(explain_missing(error))
    except (AmsodError, OSError) as error:
        complain(str(error))
    sys.exit(1)


if __name__ == "__main__":
    main()
