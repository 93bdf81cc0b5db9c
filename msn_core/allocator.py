"""Keeps glibc from handing each large buffer back to the kernel."""

import ctypes
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def keep_freed_memory(megabytes: int) -> None:
    """Reuse freed buffers up to this size. Otherwise every frame or activation is page-faulted in anew."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, megabytes << 20)
        libc.mallopt(_M_TRIM_THRESHOLD, min(4 * megabytes << 20, 2**31 - 1))
