"""Tells glibc when to keep freed memory, and when to hand it back."""

import ctypes
import mmap
import platform
from pathlib import Path

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def keep_freed_memory(megabytes: int) -> None:
    """Reuse freed buffers up to this size. Otherwise every frame or activation is page-faulted in anew."""
    if _GLIBC:
        _GLIBC.mallopt(_M_MMAP_THRESHOLD, megabytes << 20)
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, min(4 * megabytes << 20, 2**31 - 1))


def share_one_heap() -> None:
    """Let each thread that starts from now on reuse what another has freed. Otherwise each keeps its own worst case."""
    if _GLIBC:
        _GLIBC.mallopt(_M_ARENA_MAX, 1)


class Reserve:
    """Hands freed memory back once the process is more than `megabytes` above its size at rest.

    Below that it stays level: what a camera used is kept for its return, and is not faulted in anew.
    """

    def __init__(self, megabytes: int) -> None:
        self._room, self._at_rest = megabytes << 20, 0

    def rest(self) -> None:
        """Hand back all that is free, and measure from here."""
        if _GLIBC:
            _GLIBC.malloc_trim(0)
            self._at_rest = _private_bytes()

    def trim(self) -> None:
        if _GLIBC and _private_bytes() > self._at_rest + self._room:
            _GLIBC.malloc_trim(0)


def _private_bytes() -> int:
    _, resident, shared, *_ = map(int, Path("/proc/self/statm").read_text().split())
    return (resident - shared) * mmap.PAGESIZE
