import json
import re
import shutil

import pytest

from msn_core.sensors.files import read_picture, write_png

REFERENCE = {"mae": "MAE", "S-measure_alpha05": "S"} | {
    f"{short}-{measure}": f"{kind} {measure[0].upper()}"
    for short, kind in (("max", "max"), ("mean", "mean"), ("adp", "adaptive"))
    for measure in ("fmeasure", "Emeasure")
}


@pytest.fixture
def evaluate(amsod, tmp_path):
    def run(*arguments):
        (tmp_path / "scores.json").unlink(missing_ok=True)
        outcome = amsod("evaluate", *arguments, "--json", tmp_path / "scores.json")
        assert outcome.code == 0, outcome.complaints
        return json.loads((tmp_path / "scores.json").read_text())

    return run


def test_scores_match_an_outside_tool(evaluate, data):
    folder = data.parent / "metric-reference"
    if not folder.is_dir():
        pytest.skip("there is no metric-reference folder beside AMSOD_DATA")
    for line in (folder / "expected.txt").read_text().strip().splitlines():
        dataset, method = re.findall(r"\[(\w+_\d)", line)[:2]
        (scores,) = evaluate(folder / "gt" / dataset, "--maps", folder / "pred_maps" / method / dataset)
        expected = {name: float(value) for value, name in re.findall(r"\[([\d.]+) (\S+)\]", line)}
        assert [scores[ours] for ours in REFERENCE.values()] == pytest.approx(
            [expected[name] for name in REFERENCE], abs=0.002
        )


def test_every_subset_is_scored_whatever_form_the_masks_have(evaluate, drawn):
    rows = evaluate(drawn)
    assert [row["count"] for row in rows] == [3] * 7
    assert min(row["S"] for row in rows) > 0.85
    write_png(drawn / "GT/scene0.png", read_picture(drawn / "GT/scene0.png") // 255)
    write_png(drawn / "GT/scene1.png", read_picture(drawn / "GT/scene1.png")[..., None].repeat(3, 2))
    assert evaluate(drawn) == rows


def test_the_shipped_model_works_on_real_cameras(evaluate, data):
    scores = {(row["set"], row["cameras"]): row["S"] for row in evaluate(data, "--limit", "25")}
    assert len(scores) == 1 + 7 + 3 + 3
    assert min(scores.values()) > 0.6
    assert scores["DUTS", "rgb"] > 0.75


def test_bad_input_is_one_line(amsod, drawn):
    assert "valid names" in amsod("evaluate", drawn, "--modalities", "lidar").complaints[0]
    (drawn / "GT/scene1.png").unlink()
    code, _, (line,) = amsod("evaluate", drawn)
    assert (code, "has no partner" in line) == (1, True)


def test_sole_and_joint_modes_pool_the_sets_and_plots_are_written(evaluate, drawn, tmp_path):
    shutil.copytree(drawn, tmp_path / "sets/three/test")
    shutil.copytree(drawn, tmp_path / "sets/one/test", ignore=shutil.ignore_patterns("D", "T", "scene0.png"))
    rows = {
        (row["set"], row["cameras"]): row
        for row in evaluate(tmp_path / "sets", "--pooled", "--plots", tmp_path / "plots")
    }
    assert [rows["all", cameras]["count"] for cameras in ("rgb", "depth", "joint")] == [5, 3, 5]
    expected = (2 * rows["one", "rgb"]["S"] + 3 * rows["three", "rgb,depth,thermal"]["S"]) / 5
    assert rows["all", "joint"]["S"] == pytest.approx(expected, abs=2e-4)
    assert rows["all", "joint"]["paper's mean F"] == 0.816
    assert [read_picture(path).std() > 5 for path in (tmp_path / "plots").iterdir()] == [True] * 5


def test_stress_scores_each_hardship(amsod, drawn, tmp_path):
    assert amsod("stress", drawn, "--limit", 1, "--json", tmp_path / "rows.json").code == 0
    rows = {(row["condition"], row["cameras"]): row for row in json.loads((tmp_path / "rows.json").read_text())}
    assert rows["turned 90°", "rgb,depth,thermal"]["IoU"] > 0.8
    assert rows["8 bits, near = dark", "depth"]["IoU"] > 0.8
    assert {"painted out of colour", "thermal sends noise", "bare ground"} <= {condition for condition, _ in rows}
