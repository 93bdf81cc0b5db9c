"""Imports OpenVINO without its usage reports."""

import sys
from importlib import import_module
from typing import Any

# Its model converter, which we don't use, reports as soon as `openvino` imports it, and has no switch.
# A None in sys.modules fails that one import, which `openvino` allows for.
_CONVERTER = "openvino.tools.ovc"
_blocked = sys.modules.setdefault(_CONVERTER, None) is None  # type: ignore[arg-type]
try:
    ov: Any = import_module("openvino")
finally:
    if _blocked:
        del sys.modules[_CONVERTER]
