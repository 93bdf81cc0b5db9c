"""Tells glibc when to keep freed memory, and when to hand it back."""

import ctypes
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def keep_freed_memory(megabytes: int) -> None:
    """Reuse freed buffers up to this size. Otherwise every frame or activation is page-faulted in anew."""
    if _GLIBC:
        _GLIBC.mallopt(_M_MMAP_THRESHOLD, megabytes << 20)
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, min(4 * megabytes << 20, 2**31 - 1))


def release_freed_memory() -> None:
    """Hand back what is free now. The buffers that are still in use for each frame are then faulted in once more."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)
