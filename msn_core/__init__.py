"""Salient object detection from any mix of colour, depth and thermal cameras. Nothing here imports ROS."""

from msn_core.errors import AmsodError, InputError, ModelError
from msn_core.runtime.predictor import Predictor
from msn_core.sensors.calibration import Placement
from msn_core.sensors.ignore import IgnoreMask
from msn_core.sensors.lens import Lens

__all__ = ["AmsodError", "IgnoreMask", "InputError", "Lens", "ModelError", "Placement", "Predictor"]
