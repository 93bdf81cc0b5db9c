"""Choosing a device and its threads. `make test-gpu` runs this file where there is no OpenVINO or ROS."""

import gc
import os
import subprocess
import sys
import time
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from msn_core import ModelError, Predictor
from msn_core.modalities import CAMERAS, subsets_of
from msn_core.model.weights import load_network
from msn_core.parallel import allowed_cores
from msn_core.runtime import select
from msn_core.runtime.contract import run, trial_views
from msn_core.runtime.engines import cuda as cuda_engine
from msn_core.runtime.select import free_device_memory
from support import scenes

PICTURES = {name: scenes.picture(name, scenes.disc()) for name in CAMERAS}


@pytest.fixture(scope="module")
def eager():
    return Predictor("fast", "cpu", eager=True)


def test_the_gpu_tests_are_collected_without_openvino_or_ros():
    arguments = ["--collect-only", "-q", "-m", "cuda", __file__]
    code = f"import sys, pytest; sys.modules.update(openvino=None, rclpy=None); sys.exit(pytest.main({arguments}))"
    assert "test_the_cuda_engine" in subprocess.check_output([sys.executable, "-c", code], text=True)


def test_a_gpu_that_torch_has_no_kernels_for_gives_way_to_the_cpu(monkeypatch, caplog):
    def no_kernel(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nFor debugging...")

    monkeypatch.setattr(select, "_count_gpus", lambda: 1)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "_lazy_init", no_kernel)
    assert scenes.iou(Predictor("fast", "auto")(**PICTURES), scenes.disc()) > 0.85
    (line,) = [record.getMessage() for record in caplog.records if record.levelname == "WARNING"]
    assert line.startswith("using the CPU") and "no kernel image" in line and "\n" not in line
    with pytest.raises(ModelError, match=r"no kernel image.*set device to cpu"):
        Predictor("fast", "cuda")


def test_warm_up_charges_an_encoder_for_work_that_it_only_queued(eager, monkeypatch):
    clock, queued = [0.0], []

    def decode(features):
        clock[0] += sum(queued) + len(features)
        queued.clear()

    costs = {"rgb": 30, "depth": 10, "thermal": 20}
    queue = SimpleNamespace(encode=lambda names, _: [queued.append(costs[name]) for name in names], decode=decode)
    monkeypatch.setattr(eager, "engine", queue)
    monkeypatch.setattr(time, "perf_counter", lambda: clock[0])
    assert eager.warm_up() == (costs, [1, 2, 3])


@pytest.mark.parametrize(
    ("groups", "files", "cores"),
    [
        ("0::/", {"cpu.max": "max 100000"}, 8),
        ("0::/", {"cpu.max": "250000 100000"}, 2),
        ("0::/", {"cpu.max": "50000 100000"}, 1),
        ("0::/", {"cpu.max": "6400000 100000"}, 8),
        ("0::/robot.slice/eyes", {"robot.slice/cpu.max": "300000 100000", "robot.slice/eyes/cpu.max": "max 1000"}, 3),
        ("2:memory:/\n1:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 8),
        ("1:cpu,cpuacct:/docker/a", {"cpu,cpuacct/cpu.cfs_quota_us": "200", "cpu,cpuacct/cpu.cfs_period_us": "50"}, 4),
    ],
)
def test_cores_follow_the_affinity_and_the_tightest_quota(tmp_path, monkeypatch, groups, files, cores):
    for name, text in {"proc/self/cgroup": groups, **{f"sys/fs/cgroup/{k}": v for k, v in files.items()}}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(8)))
    assert allowed_cores(tmp_path) == cores


@torch.no_grad()
def test_the_modules_that_cuda_graphs_capture_equal_eager_in_half_precision(eager):
    """Only the capture itself is left for a GPU to test."""
    network = cuda_engine.half_precision(load_network(eager.checkpoint))
    encoders, decoders = cuda_engine.packed_halves(network)
    views, features = trial_views(network.config.sizes), []
    for name, (encoder, (pixels, coverage)) in encoders.items():
        pixels.copy_(torch.from_numpy(views[name].pixels))
        if views[name].coverage is not None:
            coverage.copy_(torch.from_numpy(views[name].coverage))
        features.append(encoder(pixels, coverage))
    expected = run(eager.engine, views)
    assert np.abs(decoders[-1](*features)[0, 0].numpy() - expected).mean() < 0.005


@pytest.mark.cuda
def test_the_cuda_engine_passes_its_own_check_and_agrees_with_the_cpu(eager):
    tuned = Predictor("fast", "auto")
    assert "CUDA graphs" in tuned.device
    for subset in subsets_of(CAMERAS):
        given = {name: PICTURES[name] for name in subset}
        assert np.abs(tuned(**given) - eager(**given)).mean() < 0.005


@pytest.mark.cuda
def test_a_cuda_engine_that_disagrees_gives_way_to_eager(monkeypatch, caplog):
    monkeypatch.setattr(cuda_engine, "LARGEST_MEAN_ERROR", -1)
    assert Predictor("fast", "cuda").device == "cuda:0 (PyTorch eager, fp32)"
    assert "failed its check" in caplog.text


@pytest.mark.cuda
def test_a_closed_engine_hands_its_gpu_memory_back():
    tuned = Predictor("fast", "cuda")
    held = torch.cuda.memory_reserved()
    del tuned
    gc.collect()
    free_device_memory()
    assert torch.cuda.memory_reserved() < held
