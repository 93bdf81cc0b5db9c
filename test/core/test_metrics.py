import cv2
import numpy as np
import py_sod_metrics
import pytest

from msn_core.evaluation.metrics import Scores


def blobs(seed, size=(61, 47)):
    return cv2.resize(np.random.default_rng(seed).integers(0, 256, (4, 5), np.uint8), size)


def boxed(*cells):
    mask = np.zeros((47, 61), np.uint8)
    mask[cells] = 255
    return mask


MAPS = {
    "soft": blobs(0),
    "faint": blobs(1) // 9 + 3,
    "hard": boxed(slice(5, 30), slice(10, 40)),
    "black": boxed(slice(0)),
    "white": boxed(),
}
TRUTHS = MAPS | {"soft": blobs(2), "one pixel": boxed(0, 0), "centred between pixels": boxed(slice(2, 4), slice(3, 5))}


@pytest.mark.parametrize("truth", TRUTHS)
@pytest.mark.parametrize("predicted", MAPS)
def test_every_score_and_curve_equals_pysodmetrics(predicted, truth):
    ours, theirs = Scores.of(MAPS[predicted], TRUTHS[truth]), {}
    for name in ("Smeasure", "MAE", "Fmeasure", "Emeasure"):
        metric = getattr(py_sod_metrics, name)()
        metric.step(MAPS[predicted], TRUTHS[truth])
        theirs |= metric.get_results()
    expected = {"S": theirs["sm"], "MAE": theirs["mae"], "precision": theirs["pr"]["p"], "recall": theirs["pr"]["r"]}
    for name, key in (("F", "fm"), ("E", "em")):
        expected |= {f"adaptive {name}": theirs[key]["adp"], f"{name} curve": theirs[key]["curve"]}
    for name, score in expected.items():
        assert ours.mean(name) == pytest.approx(score, abs=1e-9), name


def test_an_object_in_the_last_row_has_a_score():
    assert Scores.of(boxed(-1), boxed(-1)).mean("S") == pytest.approx(1)
