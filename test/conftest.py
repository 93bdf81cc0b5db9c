import importlib.util
import os
from pathlib import Path

import pytest

from amsod_tools.rehearsal.processes import isolate
from msn_core import Predictor

isolate()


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


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("AMSOD_DATA"):
        pytest.skip("AMSOD_DATA does not name a folder of labelled sets")
    return Path(os.environ["AMSOD_DATA"])
