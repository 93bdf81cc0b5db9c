import shutil

import numpy as np
import pytest

from msn_core.evaluation.comparison import difference
from msn_core.model.checkpoint import Checkpoint


def test_an_interval_holds_the_true_gain_as_often_as_it_says():
    rng = np.random.default_rng(0)

    def holds():
        gains = 0.01 + rng.normal(0, 0.01, (3, 1)) + rng.normal(0, 0.05, 70) + rng.normal(0, 0.05, (3, 70))
        found = difference(np.zeros((3, 70)), gains)
        return abs(found.mean - 0.01) <= found.margin

    assert 0.93 <= np.mean([holds() for _ in range(1000)]) <= 0.99


def test_seeds_that_disagree_are_not_outweighed_by_many_scenes():
    found = difference(np.zeros((3, 5000)), np.tile([[0.0], [0.01], [0.02]], 5000))
    assert found == pytest.approx((0.01, 4.303 * 0.01 / 3**0.5), rel=1e-3)


@pytest.fixture
def runs(tmp_path):
    for run in ("one/0", "one/1", "same/0", "same/1", "odd/0", "odd/2"):
        (tmp_path / run).mkdir(parents=True)
        (tmp_path / run / "model.safetensors").symlink_to(Checkpoint.open("fast").path)
    return tmp_path


def test_the_same_models_gain_nothing_on_each_other(amsod, drawn, runs):
    shutil.rmtree(drawn / "D")
    shutil.rmtree(drawn / "RGB")
    rows = amsod("compare", drawn, runs / "one", runs / "same").out.splitlines()[2:]
    assert [row.split("|")[-2].strip() for row in rows] == ["+0.000 ± 0.000"] * 3
    assert float(rows[0].split("|")[-3]) > 0.8


@pytest.mark.parametrize(("folders", "cause"), [(["one"], "two or more"), (["one", "odd"], "same names")])
def test_runs_that_cannot_be_paired_are_refused(amsod, drawn, runs, folders, cause):
    outcome = amsod("compare", drawn, *(runs / folder for folder in folders))
    assert outcome.code == 1
    assert cause in outcome.complaints[0]
