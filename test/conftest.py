import importlib.util
import os
from pathlib import Path

import pytest

from amsod_tools.rehearsal.processes import isolate
from msn_core import Predictor
from msn_core.model.backbone_file import BACKBONE_FOLDER, backbone_file
from msn_core.model.checkpoint import Checkpoint

isolate()
if importlib.util.find_spec("hypothesis"):  # `make test-gpu` does without it.
    importlib.import_module("support.properties")
# So that `auto` means `fast`, whatever this machine has downloaded. Tests of the others take the `backbone` fixture.
OWN_BACKBONE = os.environ.setdefault("AMSOD_TEST_BACKBONE", os.environ.get(BACKBONE_FOLDER, ""))  # Workers inherit it.
os.environ[BACKBONE_FOLDER] = str(Path(__file__).parent / "no-backbone")


def pytest_runtest_setup(item):
    for marker in item.iter_markers("ros_package"):
        if importlib.util.find_spec(marker.args[0]) is None:
            pytest.skip(f"the ROS package {marker.args[0]} is missing")
    if item.get_closest_marker("cuda"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("there is no NVIDIA GPU")


@pytest.fixture(scope="session")
def predictor():
    return Predictor("fast", "cpu")


@pytest.fixture
def backbone(monkeypatch):
    """The ViT's file, which is downloaded once."""
    monkeypatch.setenv(BACKBONE_FOLDER, OWN_BACKBONE)
    checkpoint = Checkpoint.open("accurate")
    return backbone_file(checkpoint.config.backbone, checkpoint.backbone_sha256, download=True)


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("AMSOD_DATA"):
        pytest.skip("AMSOD_DATA does not name a folder of labelled sets")
    return Path(os.environ["AMSOD_DATA"])
