import sys
from typing import NamedTuple

import pytest

from amsod_tools.cli.__main__ import main
from msn_core.data.sets import FOLDERS
from msn_core.sensors.files import write_png
from support import scenes


class Outcome(NamedTuple):
    code: int
    out: str
    complaints: list[str]


@pytest.fixture
def amsod(monkeypatch, capfd, predictor):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["amsod", *map(str, arguments)])
        capfd.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main()
        out, errors = capfd.readouterr()
        complaints = [line for line in errors.splitlines() if not line.startswith("using the model ")]
        return Outcome(stopped.value.code, out, complaints)

    return run


@pytest.fixture
def drawn(tmp_path):
    """A labelled set of three drawn scenes, as `<root>/drawn/train`."""
    folder = tmp_path / "data/drawn/train"
    for number in range(3):
        inside = scenes.disc((160, 120), (0.4 + number / 10, 0.5))
        pictures = {FOLDERS[name]: scenes.picture(name, inside) for name in FOLDERS} | {
            "GT": inside.astype("uint8") * 255
        }
        for name, picture in pictures.items():
            (folder / name).mkdir(parents=True, exist_ok=True)
            write_png(folder / name / f"scene{number}.png", picture)
    return folder
