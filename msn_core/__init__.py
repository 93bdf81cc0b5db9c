"""Salient object detection from any mix of colour, depth and thermal cameras. Nothing here imports ROS."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from msn_core.errors import AmsodError, InputError, ModelError

if TYPE_CHECKING:
    from msn_core.objects.workspace import Workspace
    from msn_core.runtime.predictor import Predictor
    from msn_core.sensors.calibration import Placement
    from msn_core.sensors.ignore import IgnoreMask
    from msn_core.sensors.lens import Lens

__all__ = ["AmsodError", "IgnoreMask", "InputError", "Lens", "ModelError", "Placement", "Predictor", "Workspace"]

# Imported on first use, because `ros2 launch` needs the errors under a Python that has no OpenCV.
_HOMES = {
    "IgnoreMask": "sensors.ignore",
    "Lens": "sensors.lens",
    "Placement": "sensors.calibration",
    "Predictor": "runtime.predictor",
    "Workspace": "objects.workspace",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
