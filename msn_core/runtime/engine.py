"""What an engine does, and which one serves a device."""

import ctypes
import importlib.util
import logging
import re
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import cv2
import numpy as np

from msn_core.errors import InputError, ModelError
from msn_core.model.checkpoint import Checkpoint
from msn_core.sensors.view import Array, View

log = logging.getLogger(__name__)


class Engine(Protocol):
    description: str

    def encode(self, modality: str, view: View, *, more: bool = False) -> Any:
        """One camera's features, for `decode` only. They last until that modality is encoded again.

        `more` says that another camera comes next, so this one may be left running beside it.
        """

    def decode(self, features: Sequence[Any]) -> Array:
        """Fuse features of different cameras into float32 probabilities, `config.size` on a side."""


def trial_views(sizes: Mapping[str, int]) -> dict[str, View]:
    """A disc on noise for each camera, to compare engines on. The last camera misses a strip of it."""
    views = {}
    for number, (modality, side) in enumerate(sizes.items(), 1):
        pixels = np.random.default_rng(0).integers(40, 80, (side, side, 3), np.uint8)
        cv2.circle(pixels, (side // 2, side // 2), side // 4, (230, 200, 120), -1)
        coverage = (np.indices((side, side))[1] > side // 8).astype(np.float32)
        views[modality] = View(pixels, coverage if number == len(sizes) else None)
    return views


def check_device(device: str) -> str:
    name = device.strip().lower()
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", name):
        raise InputError(f"unknown device {device!r}; use auto, cpu, cuda or cuda:N")
    return name


def open_engine(checkpoint: Checkpoint, device: str, *, eager: bool) -> Engine:
    """Engines are imported here, on demand, because torch alone takes seconds to import."""
    device = _resolve(check_device(device))
    if device == "cpu" and not eager and importlib.util.find_spec("openvino"):
        from msn_core.runtime.openvino_engine import OpenVinoEngine

        return OpenVinoEngine(checkpoint)
    require_torch()
    from msn_core.model.weights import load_network
    from msn_core.runtime.cuda_engine import open_cuda_engine
    from msn_core.runtime.eager_engine import EagerEngine

    network = load_network(checkpoint)
    return EagerEngine(network, device) if eager or device == "cpu" else open_cuda_engine(network, device)


def require_torch() -> None:
    if missing := [name for name in ("torch", "timm") if not importlib.util.find_spec(name)]:
        raise ModuleNotFoundError(name=missing[0])


def _resolve(device: str) -> str:
    if device == "cpu":
        return device
    count = _count_gpus()
    if count:
        require_torch()
        import torch

        if not torch.cuda.is_available():
            problem = "this build of torch cannot use the GPU; install a CUDA build that suits the driver"
            if device != "auto":
                raise ModelError(f"{problem}, or set device to cpu")
            log.warning("using the CPU: %s", problem)
            return "cpu"
    if device == "auto":
        return "cuda:0" if count else "cpu"
    index = int(device.partition(":")[2] or 0)
    if index >= count:
        found = f"only {count} NVIDIA GPU(s) were found" if count else "no NVIDIA GPU was found"
        raise ModelError(f"device is {device}, but {found}; check nvidia-smi, or set device to cpu or auto")
    return f"cuda:{index}"


def _count_gpus() -> int:
    """Ask the driver itself, so that a machine with no GPU never imports torch."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return 0
    count = ctypes.c_int(0)
    return 0 if driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count)) else count.value
