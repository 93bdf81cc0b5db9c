"""Which engine serves a device."""

import ctypes
import importlib.util
import logging
import re
import sys
import warnings

from msn_core.errors import InputError, ModelError
from msn_core.model.checkpoint import Checkpoint
from msn_core.parallel import allowed_cores
from msn_core.runtime.contract import Engine
from msn_core.runtime.needs import require_torch

log = logging.getLogger(__name__)


def check_device(device: str) -> str:
    name = device.strip().lower()
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", name):
        raise InputError(f"unknown device {device!r}; use auto, cpu, cuda or cuda:N")
    return name


def open_engine(checkpoint: Checkpoint, device: str, *, eager: bool = False, threads: int = 0) -> Engine:
    """Engines are imported on demand, because torch alone takes seconds to import."""
    device = check_device(device)
    if threads < 0:
        raise InputError(f"threads is {threads}; use a positive number, or 0 for all that this process is allowed")
    if gpu := _find_gpu(device):
        try:
            return _open_on_gpu(checkpoint, gpu, eager=eager)
        except (ImportError, OSError, RuntimeError) as error:
            cause = str(error).strip().partition("\n")[0]
            problem = f"this build of torch cannot use the GPU ({cause}); install one that suits the GPU and its driver"
            if device != "auto":
                raise ModelError(f"{problem}, or set device to cpu") from None
            log.warning("using the CPU: %s", problem)
    return _open_on_cpu(checkpoint, threads, eager=eager)


def has_usable_gpu(device: str) -> bool:
    try:
        if gpu := _find_gpu(check_device(device)):
            _try_gpu(gpu)
    except (ImportError, OSError, RuntimeError):
        return False
    return gpu is not None


def free_device_memory() -> None:
    """Hand back what closed engines held. PyTorch would keep it for itself."""
    if cuda := sys.modules.get("torch.cuda"):
        cuda.empty_cache()


def _open_on_cpu(checkpoint: Checkpoint, threads: int, *, eager: bool) -> Engine:
    if not eager and importlib.util.find_spec("openvino"):
        from msn_core.runtime.engines.openvino import OpenVinoEngine

        return OpenVinoEngine(checkpoint, threads or allowed_cores())
    require_torch()
    import torch

    from msn_core.model.weights import load_network
    from msn_core.runtime.engines.eager import EagerEngine

    torch.set_num_threads(threads or min(torch.get_num_threads(), allowed_cores()))
    return EagerEngine(load_network(checkpoint), "cpu")


def _open_on_gpu(checkpoint: Checkpoint, gpu: str, *, eager: bool) -> Engine:
    _try_gpu(gpu)
    from msn_core.model.weights import load_network
    from msn_core.runtime.engines.cuda import open_cuda_engine

    return open_cuda_engine(load_network(checkpoint), gpu, eager=eager)


def _try_gpu(gpu: str) -> None:
    require_torch()
    import torch

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # torch's own warning of an unsuitable GPU takes a paragraph.
        if not torch.cuda.is_available():
            raise RuntimeError("it finds no CUDA")
        # A GPU that torch has no kernels for counts as available, and fails only when one is run.
        torch.ones(1, device=gpu).add(1).item()


def _find_gpu(device: str) -> str | None:
    count = 0 if device == "cpu" else _count_gpus()
    if device in ("cpu", "auto"):
        return "cuda:0" if count else None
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
