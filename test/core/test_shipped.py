"""What the shipped models must do, on drawn scenes and on a few real ones."""

import cv2
import numpy as np
import pytest
import skimage.data

from msn_core import Predictor
from msn_core.data.sets import open_set
from msn_core.evaluation import plots
from msn_core.evaluation.hardships import marked_share
from msn_core.evaluation.scoring import score_model
from msn_core.modalities import CAMERAS
from msn_core.model.checkpoint import SHIPPED, Checkpoint
from msn_core.runtime import auto
from msn_core.sensors.files import read_picture
from support import scenes

DISC, NOTHING = scenes.disc(), scenes.disc(radius=0)
LOADED = {}


@pytest.fixture(params=["fast", "balanced"])
def model(request, backbone):
    if request.param not in LOADED:
        LOADED[request.param] = Predictor(request.param, "cpu")
    return LOADED[request.param]


def test_each_file_is_under_ten_megabytes():
    assert [path.stat().st_size < 10**7 for path in SHIPPED.glob("*.safetensors")] == [True, True]


def test_balanced_and_accurate_are_one_file_at_two_sizes():
    balanced, accurate, resized = map(Checkpoint.open, ("balanced", "accurate", "balanced@280"))
    assert balanced.path == accurate.path
    assert [one.config.sizes["rgb"] for one in (balanced, accurate, resized)] == [224, 448, 280]


@pytest.mark.parametrize("name", ["fast", "balanced", "accurate"])
def test_the_expected_accuracy_comes_from_several_sets(name):
    checkpoint = Checkpoint.open(name)
    assert {"DUTS", "MM5", "MSRS"} <= set(checkpoint.accuracy)
    assert checkpoint.expected_accuracy(CAMERAS) > checkpoint.expected_accuracy(("depth",))


@pytest.mark.parametrize("second", ["depth", "thermal"])
def test_an_object_that_colour_misses_is_found_by_the_camera_that_sees_it(model, second):
    assert scenes.iou(model(rgb=scenes.picture("rgb", NOTHING), **{second: scenes.picture(second, DISC)}), DISC) > 0.85


@pytest.mark.parametrize("second", ["depth", "thermal"])
def test_a_camera_that_sends_nonsense_or_is_out_of_line_adds_no_object(model, second):
    noise = np.random.default_rng(0).integers(500, 30000, (30, 40), np.uint16).repeat(8, 0).repeat(8, 1)
    for picture in (noise, np.roll(scenes.picture(second, DISC), 4, 1)):
        found = model(rgb=scenes.picture("rgb", DISC), **{second: picture})
        assert scenes.iou(found, DISC) > 0.85
        assert cv2.connectedComponents((found > 0.5).astype(np.uint8))[0] == 2


def test_bare_gravel_is_not_marked(model):
    assert marked_share(model, skimage.data.gravel()) < 0.02


def test_balanced_scores_as_it_does_in_fp32(backbone, data):
    photographs = open_set(data / "DUTS/test", CAMERAS)
    tuned, exact = (
        score_model(Predictor("balanced", "cpu", eager=eager), photographs, [("rgb",)], photographs.spread(8))
        for eager in (False, True)
    )
    assert tuned["rgb",].result()["S"] == pytest.approx(exact["rgb",].result()["S"], abs=0.01)


def test_auto_is_the_best_model_that_needs_no_download(request, monkeypatch):
    (only,) = auto.choices("auto", "cpu")
    assert (only.name, "`balanced` is far more accurate" in only.reason) == ("fast", True)
    request.getfixturevalue("backbone")
    assert [choice.name for choice in auto.choices(" Auto", "cpu")] == ["balanced", "fast"]
    monkeypatch.setattr(auto, "has_usable_gpu", lambda _: True)
    assert [choice.name for choice in auto.choices("auto", "auto")] == ["accurate", "balanced", "fast"]


def test_the_embedding_is_drawn_for_cameras_that_skip_the_vit(backbone, data, tmp_path, monkeypatch):
    monkeypatch.setattr(plots, "EMBEDDED_SCENES", 2)
    plots.plot_embedding(
        Predictor("balanced", "cpu", eager=True), open_set(data / "MM5/test", CAMERAS), tmp_path / "a.png"
    )
    assert read_picture(tmp_path / "a.png").std() > 5


def test_a_file_in_the_working_folder_does_not_hide_a_shipped_model(tmp_path, monkeypatch):
    shipped = Checkpoint.open("fast").path
    monkeypatch.chdir(tmp_path)
    (tmp_path / "fast").write_bytes(shipped.read_bytes())
    (tmp_path / "balanced").write_text("a log")
    assert Checkpoint.open("fast").path == shipped
    assert Checkpoint.open("./fast").path.resolve() == tmp_path / "fast"
    assert Checkpoint.open("balanced@280").config.sizes["rgb"] == 280
