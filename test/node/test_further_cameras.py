"""A model with a fourth modality and a second thermal camera, in the node, `bag` and `predict`."""

import shutil
import subprocess
import sys
from contextlib import closing

import cv2
import numpy as np
import pytest
import torch

from amsod_tools.rehearsal.recording import record
from msn_core.model.checkpoint import Checkpoint
from msn_core.model.config import ModelConfig
from msn_core.model.msn import MSN
from msn_core.model.weights import own_tensors
from msn_core.runtime.graphs.cache import exported_graphs
from msn_core.sensors.files import read_picture, write_png
from msn_core.sensors.prepare import prepare
from support import scenes
from support.robot import OK, WARN, Robot, camera

SIZE = (160, 120)
PLACES = {"rgb": (0.5, 0.5), "nir": (0.3, 0.4), "thermal2": (0.7, 0.6)}


def picture(name, inside, seed=0):
    """Raw thermal counts would be a flat grey if they were prepared as colour is."""
    if name == "nir":
        return scenes.picture("rgb", inside, seed)[..., 0].copy()
    return scenes.picture(name, inside, seed)


def seen_by(name, seed=0):
    return picture(name, scenes.disc(SIZE, PLACES[name]), seed)


def shows(mask, name):
    return scenes.iou(mask, scenes.disc(SIZE, PLACES[name])) > 0.7


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Trained for a few seconds to find a disc with any one of its cameras."""
    torch.manual_seed(0)
    shape = {"sizes": dict.fromkeys(["rgb", "thermal", "nir", "thermal2"], 64), "kinds": {"thermal2": "thermal"}}
    config = ModelConfig(backbone="mobilenetv4_conv_small", widths=[8] * 5, decoder_widths=[8] * 4, **shape)
    network, chance = MSN(config), np.random.default_rng(0)
    optimiser = torch.optim.Adam(network.parameters(), 0.01)
    for step in range(120):
        name = list(PLACES)[step % 3]
        discs = [scenes.disc(SIZE, chance.uniform(0.2, 0.8, 2)) for _ in range(4)]
        pixels = np.stack([prepare(config.cameras[name], picture(name, disc), 64).pixels for disc in discs])
        logits = network.decode([network.encode(name, torch.tensor(pixels))[0]])[0][:, 0]
        truth = np.stack([cv2.resize(disc.astype(np.float32), tuple(logits.shape[1:])) for disc in discs])
        optimiser.zero_grad()
        torch.nn.functional.binary_cross_entropy_with_logits(logits, torch.tensor(truth)).backward()
        optimiser.step()
    checkpoint = Checkpoint(tmp_path_factory.mktemp("model") / "four.safetensors", config)
    checkpoint.write(own_tensors(network))
    graphs = exported_graphs(checkpoint)
    yield str(checkpoint.path)
    shutil.rmtree(graphs)


def play(robot, **topics):
    def one(name):
        topic = topics.get(name, f"{name}/image_raw")
        return camera(name, 15, topic=topic, picture=lambda seconds: seen_by(name, round(seconds * 15)))

    robot.play(*map(one, PLACES))


def test_the_node_switches_between_them(model, tmp_path):
    with closing(Robot(tmp_path, "-p", f"model:={model}", "-p", "nir.topic:=near", namespace="four")) as robot:
        play(robot, nir="near")
        robot.probe.next_status("rgb,nir,thermal2")
        for name in PLACES:
            robot.set({"active_modalities": [name]})
            robot.probe.next_status(name)
            assert shows(robot.next_mask(), name)
            robot.report(name, OK, "receiving")
        assert "nir, thermal2" in robot.probe.set({"active_modalities": ["lidar"]}).reason


def test_a_new_model_brings_its_cameras_parameters(model, tmp_path):
    with closing(Robot(tmp_path, namespace="swap")) as robot:
        play(robot, thermal2="rear")
        assert not robot.probe.set({"active_modalities": ["thermal2"]}).successful
        robot.set({"model": model, "active_modalities": ["rgb", "thermal2"]})
        robot.report("thermal2", WARN, "no publisher", timeout=60)
        robot.set({"thermal2.topic": "rear"})
        robot.probe.next_status("rgb,thermal2")
        robot.set({"model": "fast"})
        robot.report("model", WARN, "not trained for thermal2", timeout=60)
        robot.probe.next_status("rgb")
        assert robot.get("thermal2.topic") == "rear"


def test_bag_and_predict_take_them(model, tmp_path):
    def amsod(*arguments):
        subprocess.run([sys.executable, "-m", "amsod_tools.cli", *arguments, "--model", model], check=True, timeout=60)

    topics = {"rgb": "/rgb/image_raw", "thermal2": "/rear"}
    bag = record(tmp_path / "in", ((topics[name], n / 30, seen_by(name, n)) for n in range(3) for name in topics))
    options = "--other-topic", "thermal2=/rear", "--modalities", "thermal2", "--format", "png"
    amsod("bag", bag, "-o", tmp_path / "out", *options)
    assert [shows(read_picture(path), "thermal2") for path in (tmp_path / "out").iterdir()] == [True] * 3
    for name in ("nir", "thermal2"):
        write_png(tmp_path / "scene.png", seen_by(name))
        amsod("predict", "--other", f"{name}={tmp_path / 'scene.png'}", "-o", tmp_path / f"{name}.png")
        assert shows(read_picture(tmp_path / f"{name}.png"), name)
