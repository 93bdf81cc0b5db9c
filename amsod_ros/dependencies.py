"""Says how to get a package that is missing. It imports nothing that could be."""

import sys

_EXTRAS = {
    "train": ("accelerate", "tensorboard", "pydantic"),
    "plot": ("matplotlib", "sklearn"),
    "bag": ("rosbags", "mcap", "zstandard"),
    "demo": ("skimage", "psutil"),
}


def explain_missing(error: ModuleNotFoundError) -> str:
    name = (error.name or "a package").partition(".")[0]
    if name in ("rclpy", "rcl_interfaces") or name.endswith(("_msgs", "_srvs")):
        return f"{sys.executable} cannot import {name}; source your ROS 2 setup.bash or, with no ROS, run `make setup`"
    if extra := next((extra for extra, names in _EXTRAS.items() if name in names), None):
        return f'this needs {name}; run `{sys.executable} -m pip install ".[{extra}]"` in the amsod folder'
    return (
        f"{sys.executable} cannot import {name}; run `{sys.executable} -m pip install .` in the amsod folder, "
        "or build with `python -m colcon build` from a venv that has it (docs/robot.md)"
    )
