"""That each part runs and reports. Speeds are never asserted."""

import json

import pytest

from msn_core.sensors.files import write_png
from support import scenes


def test_every_offline_interface_is_timed_for_every_subset(amsod, tmp_path):
    parts = ["predictor", "registered", "predict", "bag", "evaluate"]
    assert amsod("bench", *parts, "--size", "64x48", "--seconds", 0.01, "--json", tmp_path / "out.json").code == 0
    figures = json.loads((tmp_path / "out.json").read_text())
    for part in parts:
        assert len({row["cameras"] for row in figures[part]}) == 7
        assert all(0 < row["p50 ms"] <= row["p99 ms"] and row["memory MB"] for row in figures[part])


def test_the_network_reports_table_vi(amsod, tmp_path):
    assert amsod("bench", "network", "--seconds", 0.01, "--json", tmp_path / "out.json").code == 0
    rows = {row["cameras"]: row for row in json.loads((tmp_path / "out.json").read_text())["network"]}
    assert rows["rgb"]["GFLOPs"] < rows["rgb,depth"]["GFLOPs"] < rows["rgb,depth,thermal"]["GFLOPs"]
    assert 1 < rows["rgb"]["parameters M"] < 2.5


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["gpu"], "unknown part 'gpu'"), (["--size", "vga"], "640x480"), (["--size", "9000x9"], "8192")],
)
def test_bad_options_are_one_line(amsod, arguments, cause):
    code, _, (line,) = amsod("bench", *arguments)
    assert (code, cause in line) == (1, True)


def test_tracking_is_timed_with_few_and_many_objects(amsod, tmp_path):
    assert amsod("bench", "tracking", "--seconds", 0.01, "--json", tmp_path / "out.json").code == 0
    rows = json.loads((tmp_path / "out.json").read_text())["tracking"]
    assert [row["objects"] for row in rows] == [3, 30, 3] * 2
    assert all(0 < row["ms until the mask"] < row["ms until the objects"] for row in rows)


def test_the_objects_are_scored_on_the_sets_that_are_there(amsod, tmp_path):
    for number in range(4):
        inside = scenes.disc(centre=(0.4 + number / 50, 0.5))
        pictures = {"RGB": scenes.picture("rgb", inside), "D": scenes.picture("depth", inside)}
        for folder in ("videos/test/disc", "NLPR/test"):
            for name, picture in (pictures | {"GT": inside.astype("uint8") * 255}).items():
                (tmp_path / folder / name).mkdir(parents=True, exist_ok=True)
                write_png(tmp_path / folder / name / f"{number}.png", picture)
    assert amsod("bench", "objects", "--data", tmp_path, "--json", tmp_path / "out.json").code == 0
    figures = {row["measure"]: row["figure"] for row in json.loads((tmp_path / "out.json").read_text())["objects"]}
    assert figures["S, steadied"] > 0.9
    assert figures["changes of the main object's id"] == 0
    assert (figures["single objects"], figures["share cut in pieces"]) == (4, 0)
