import json
import os
import shutil
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from msn_core import IgnoreMask, InputError, ModelError, Placement, Predictor
from msn_core.modalities import CAMERAS, subsets_of
from msn_core.runtime import select
from msn_core.runtime.engines import cuda as cuda_engine
from msn_core.runtime.engines import openvino as openvino_engine
from msn_core.runtime.graphs import cache
from msn_core.runtime.graphs.cache import exported_graphs
from msn_core.runtime.quiet_openvino import ov
from support import scenes

PICTURES = {name: scenes.picture(name, scenes.disc()) for name in CAMERAS}


@pytest.fixture(scope="module")
def eager():
    return Predictor("fast", "cpu", eager=True)


@pytest.mark.parametrize("subset", subsets_of(CAMERAS), ids=",".join)
def test_each_subset_finds_the_object_as_fp32_does(predictor, eager, subset):
    given = {name: PICTURES[name] for name in subset}
    found = predictor(**given)
    assert (found.dtype, found.shape) == (np.float32, scenes.SIZE[::-1])
    assert scenes.iou(found, scenes.disc()) > 0.85
    assert np.abs(found - eager(**given)).mean() < 0.005


def test_partial_coverage_agrees_with_fp32(predictor, eager):
    assert cuda_engine.largest_disagreement(predictor.engine, eager.engine, eager.checkpoint.config.sizes) < 0.005


def test_a_cpu_without_bf16_or_avx512_runs_right(predictor, eager, tmp_path):
    np.savez(tmp_path / "in.npz", **PICTURES)
    code = "import numpy as n, msn_core as m; p = m.Predictor(); print(p.device); n.save('out', p(**n.load('in.npz')))"
    environment = {**os.environ, "OV_CPU_MAX_ISA": "AVX2", "ONEDNN_MAX_CPU_ISA": "AVX2", "CUDA_VISIBLE_DEVICES": ""}
    assert "fp32" in subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=environment, text=True)
    assert np.abs(np.load(tmp_path / "out.npy") - eager(**PICTURES)).max() < 1e-3


@pytest.mark.parametrize(("default", "chosen"), [("bf16", "bf16"), ("f32", "f32"), ("f16", "f32")])
def test_bf16_is_used_only_where_openvino_would_choose_it(default, chosen):
    properties = {"OPTIMIZATION_CAPABILITIES": ["BF16"], "INFERENCE_PRECISION_HINT": getattr(ov.Type, default)}
    core = SimpleNamespace(get_property=lambda _, name: properties[name])
    assert openvino_engine.cpu_settings(core, 1)["INFERENCE_PRECISION_HINT"] == chosen


@pytest.mark.parametrize(("allowed", "asked"), [(1, 0), (8, 1)])
def test_threads_follow_the_allowance_unless_they_are_given(monkeypatch, allowed, asked):
    monkeypatch.setattr(select, "allowed_cores", lambda: allowed)
    lone = Predictor("fast", "cpu", threads=asked)
    assert scenes.iou(lone(**PICTURES), scenes.disc()) > 0.85
    compiled = [graph.compiled for graph in lone.engine._graphs.values()]
    assert {model.get_property("INFERENCE_NUM_THREADS") for model in compiled} == {1}


def test_a_warm_start_imports_nothing_heavy_and_opens_no_socket(predictor):
    code = """
import sys
sys.addaudithook(lambda event, _: event.startswith("socket.") and print(event))
import amsod_tools.cli.__main__, numpy, msn_core
msn_core.Predictor(device="auto")(depth=numpy.ones((9, 9)))
print([name for name in ("torch", "rclpy", "accelerate", "openvino_telemetry") if name in sys.modules])
"""
    environment = {**{name: value for name, value in os.environ.items() if name != "CI"}, "CUDA_VISIBLE_DEVICES": ""}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment, text=True).strip() == "[]"


@pytest.mark.parametrize(("name", "kept"), [("decode-1.xml", 1000), ("decode-1.bin", 1000), ("encode-rgb.bin", 0)])
def test_a_damaged_cache_is_written_again(predictor, tmp_path, monkeypatch, caplog, name, kept):
    expected, sound = predictor(rgb=PICTURES["rgb"]), exported_graphs(predictor.checkpoint)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    graph = shutil.copytree(sound, tmp_path / "amsod" / sound.name) / name
    graph.write_bytes(graph.read_bytes()[:kept])
    monkeypatch.setattr(cache, "_export", lambda model, config, folder: shutil.copytree(sound, folder))
    assert np.array_equal(Predictor("fast", "cpu")(rgb=PICTURES["rgb"]), expected)
    assert "damaged" in caplog.text
    assert graph.read_bytes() == (sound / name).read_bytes()


def test_a_scene_that_fails_half_way_leaves_nothing_in_the_next(predictor):
    given = {"rgb": PICTURES["rgb"], "thermal": PICTURES["thermal"]}
    expected = predictor(**given)
    for _ in range(20):
        rig = predictor.rig({"rgb": PICTURES["rgb"][::-1, ::-1] // 2, "thermal": PICTURES["thermal"]})
        rig.pictures["thermal"] = np.zeros((0, 0), np.uint8)  # Fails once the colour picture is under way.
        with pytest.raises(ValueError, match="zero-size"):
            predictor.infer(rig)
        assert np.array_equal(predictor(**given), expected)


@pytest.fixture
def answering(predictor, monkeypatch):
    """Makes the network give one value everywhere, to see what the Predictor does with it."""
    return lambda value: monkeypatch.setattr(predictor.engine, "decode", lambda _: np.full((64, 64), value, np.float32))


def test_a_blank_scene_is_empty_whatever_the_network_finds_in_its_noise(predictor, answering):
    answering(1)
    walls = {name: scenes.picture(name, scenes.disc(radius=0)) for name in CAMERAS}
    assert not predictor(**walls).any()
    assert predictor(**walls | {"thermal": PICTURES["thermal"]}).all()


def test_the_map_is_zero_under_the_references_ignore_mask(predictor, answering):
    answering(1)
    body = np.indices((240, 320))[1] < 80
    found = predictor(rgb=PICTURES["rgb"], calibration={"rgb": Placement(ignore=IgnoreMask(body))})
    assert (found[:, :75].max(), found[:, 90:].min()) == (0, 1)


def test_values_that_are_not_finite_are_an_error_and_never_a_mask(predictor, answering):
    answering(np.nan)
    with pytest.raises(ModelError, match="not finite"):
        predictor(**PICTURES)


def test_sizes_may_differ_and_the_first_camera_sets_the_size(predictor):
    small = scenes.picture("thermal", scenes.disc((80, 60)))
    assert predictor(thermal=small, depth=PICTURES["depth"], rgb=None).shape == (240, 320)
    assert predictor(thermal=small).shape == (60, 80)
    assert predictor(rgb=np.zeros((8192, 8192), np.uint8)).shape == (8192, 8192)
    assert predictor(rgb=np.zeros((1, 1, 3), np.uint8), depth=np.ones((1, 2)), thermal=np.ones((1, 1))).shape == (1, 1)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({}, "no picture"),
        ({"lidar": PICTURES["depth"]}, "unknown modality 'lidar'; this model takes rgb, depth, thermal"),
        ({"rgb": "photo.jpg"}, "NumPy array"),
        ({"rgb": np.zeros((3, 20, 20))}, "HxWx3"),
        ({"rgb": np.zeros((0, 0, 3))}, "0x0"),
        ({"rgb": np.zeros((2, 8193), np.uint8)}, "8192"),
        ({"depth": PICTURES["rgb"]}, "in colour"),
    ],
)
def test_bad_pictures_name_the_cause(predictor, given, cause):
    with pytest.raises(InputError, match=cause):
        predictor(**given)


@pytest.mark.parametrize(
    ("about", "cause"),
    [
        (None, "not an amsod model"),
        ({"format": 99, "preparation": 1}, "newer amsod"),
        ({"format": 1, "preparation": 1, "config": {"an_option_to_come": 1}}, "newer amsod"),
    ],
)
def test_foreign_and_newer_files_are_refused(predictor, tmp_path, about, cause):
    save_file(load_file(predictor.checkpoint.path), tmp_path / "other", about and {"amsod": json.dumps(about)})
    with pytest.raises(ModelError, match=cause):
        Predictor(tmp_path / "other")
