"""Which model the node loads for `auto`, with made-up times in place of measured ones."""

from types import SimpleNamespace

import pytest

from amsod_ros.config.settings import make_settings
from amsod_ros.scheduling import models
from amsod_ros.scheduling.models import OVERHEAD, Model, Request
from msn_core.runtime.auto import Choice

RATES = {"accurate": 5, "balanced": 20, "fast": 60}


@pytest.fixture(autouse=True)
def three_models(monkeypatch, predictor):
    def timed(name, device, threads):
        seconds = 1 / (OVERHEAD * RATES[name])
        return SimpleNamespace(name=name, checkpoint=predictor.checkpoint, warm_up=lambda: ({"rgb": seconds}, [0.0]))

    monkeypatch.setattr(models, "choices", lambda model, device: map(Choice, RATES if model == "auto" else [model]))
    monkeypatch.setattr(models, "Predictor", timed)


def request(**values):
    return Request.of(make_settings(values))


@pytest.mark.parametrize(
    ("values", "name"),
    [
        ({}, "balanced"),
        ({"target_fps": 4}, "accurate"),
        ({"target_fps": 30}, "fast"),
        ({"target_fps": 100}, "fast"),
        ({"target_fps": 30, "max_fps": 4}, "accurate"),
        ({"target_fps": 30, "model": "accurate"}, "accurate"),
    ],
)
def test_auto_takes_the_best_model_that_holds_the_rate_and_a_named_one_stays(values, name):
    model = Model.load(request(**values))
    assert model.predictor.name == name
    assert model.serves(request(**values))


def test_a_new_rate_loads_again_only_if_it_changes_the_choice():
    model = Model.load(request())
    assert "`accurate` is more accurate, but gives about 5 masks/s" in model.reason
    assert [model.serves(request(target_fps=fps)) for fps in (4, 6, 19, 21)] == [False, True, True, False]
