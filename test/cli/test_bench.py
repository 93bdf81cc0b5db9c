"""That each part runs and reports. Speeds are never asserted."""

import json

import pytest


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
