"""The engine's check of int8, on graphs whose errors and times are known."""

import logging
from types import SimpleNamespace

import numpy as np
import pytest

from msn_core.runtime.engines import int8_check
from msn_core.sensors.view import View


@pytest.fixture
def choose(tmp_path, monkeypatch):
    """Takes each form's gain over the exact features, and its seconds."""
    clock = [0.0]
    monkeypatch.setattr(int8_check, "time", SimpleNamespace(perf_counter=lambda: clock[0]))

    def compile_model(graph, *_):
        def infer(*_, **__):
            clock[0] += graph[1]
            return dict(enumerate([np.full(4, graph[0])] * 3))

        return SimpleNamespace(create_infer_request=lambda: SimpleNamespace(infer=infer))

    def run(products, convolutions, processor="one"):
        core = SimpleNamespace(get_property=lambda *_: processor, compile_model=compile_model)
        graphs = {"": (1.0, 10), "-int8": products, "-int8-convolutions": convolutions}
        view = View(np.zeros((2, 2, 3), np.uint8), None)
        return int8_check.best_int8_form(core, {"INFERENCE_PRECISION_HINT": "f32"}, graphs.get, view, tmp_path)

    return run


@pytest.mark.parametrize(
    ("products", "convolutions", "form", "said"),
    [
        ((1.05, 5), (1.05, 6), "-int8", ""),
        ((1.05, 12), (1.05, 6), "-int8-convolutions", ""),
        ((1.5, 1), (1.05, 6), "-int8-convolutions", ""),
        ((1.05, 12), (1.05, 11), "", "no faster"),
        ((np.nan, 1), (1.5, 1), "", "50% off"),
    ],
)
def test_the_fastest_form_that_is_right_is_used(choose, caplog, products, convolutions, form, said):
    caplog.set_level(logging.INFO, "msn_core")
    assert choose(products, convolutions) == form
    assert said in caplog.text


def test_the_answer_is_kept_for_the_same_processor_only(choose):
    assert choose((1, 5), (1, 6)) == "-int8"
    assert choose((2, 5), (2, 6)) == "-int8"
    assert choose((2, 5), (2, 6), processor="another") == ""
