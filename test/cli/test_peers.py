"""That peers are raced like for like, and drawn where their figures say. Speeds are never asserted."""

import json

import pytest
import torch
from PIL import Image

from amsod_tools.bench.chart import chart
from msn_core.runtime.graphs.export import write_onnx


class Sum(torch.nn.Module):
    def forward(self, *pictures):
        return sum(pictures).sigmoid()


def peer(path, pictures):
    write_onnx(Sum(), [torch.rand(1, 3, 8, 8) for _ in range(pictures)], path)
    return "--peer", path


def test_a_peer_is_compared_with_our_slowest_subset_of_as_many_cameras(amsod, tmp_path, monkeypatch):
    from amsod_tools.bench import peers, timing

    times = {"fast with rgb": 2, "fast with rgb,depth": 5, "fast with rgb,thermal": 4, "one": 6, "two": 20}
    monkeypatch.setattr(peers, "time_in_turns", lambda runs, _: {key: timing.Timing(times[key], 0, 0) for key in runs})
    given = *peer(tmp_path / "one.onnx", 1), *peer(tmp_path / "two.onnx", 2)
    assert amsod("bench", *given, "--json", tmp_path / "out.json").code == 0
    rows = json.loads((tmp_path / "out.json").read_text())["peers"]
    assert {row["network"]: row["over fast"] for row in rows if "over fast" in row} == {"one": 3, "two": 4}


def test_the_command_times_a_peer_and_draws_it(amsod, tmp_path):
    scores = "--score", "fast=0.8", "--score", "one=0.7"
    result = amsod("bench", *peer(tmp_path / "one.onnx", 1), *scores, "--seconds", 0.01, "--plot", tmp_path / "a.png")
    assert result.code == 0
    assert Image.open(tmp_path / "a.png").convert("RGB").getcolors(2) is None


def test_the_chart_puts_each_network_at_its_rate_and_score():
    times = [("fast", "rgb", 5), ("fast", "rgb,depth", 8), ("A", 1, 500), ("A-int8", 1, 250), ("B", 2, 20)]
    rows = [dict(zip(("network", "pictures", "p50 ms"), row, strict=True)) for row in times]
    lines = chart(rows, {"fast": 0.8, "A": 0.9}, "S").axes[0].lines
    drawn = {line.get_label(): line.get_xydata().tolist() for line in lines}
    assert (drawn["amsod"], drawn["a peer"], drawn["a peer in int8"]) == ([[200, 0.8]], [[2, 0.9]], [[4, 0.9]])
    assert [x for x, _ in drawn["B, speed only"]] == [50, 50]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--score", "U2-Net=0.861"], "none of fast"),
        (["--score", "fast=86"], "fast=0.861"),
        (["--peer", "{}/weights.pth"], "must be an .onnx"),
        (["--peer", "{}/broken.onnx"], "cannot run"),
    ],
)
def test_a_bad_peer_or_score_is_one_line(amsod, tmp_path, arguments, cause):
    for name in ("weights.pth", "broken.onnx"):
        (tmp_path / name).write_text("not a network")
    code, _, complaints = amsod("bench", *(argument.format(tmp_path) for argument in arguments))
    assert (code, cause in complaints[-1]) == (1, True)
