"""Tells glibc when to keep freed memory, and when to hand it back."""

import ctypes
import mmap
import platform
from pathlib import Path

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_CREEP = 1 << 20
# Long enough for a slow model's whole frame, whose memory would otherwise be handed back again and again.
_SETTLING_CALLS = 10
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
    """Keeps as much freed memory as the work has needed, up to `megabytes` above the process's size at rest.

    What a camera used is then there for its return, and is not faulted in anew.
    """

    def __init__(self, megabytes: int) -> None:
        self._room, self._at_rest, self._needed = megabytes << 20, 0, 0
        self._calls_to_wait = 0

    def rest(self) -> None:
        """Hand back all that is free, and measure from here."""
        if _GLIBC:
            _GLIBC.malloc_trim(0)
            self._at_rest = self._needed = _private_bytes()

    def trim(self) -> None:
        """Hand back what a pile of frames has left behind."""
        if _GLIBC and _private_bytes() > self._at_rest + self._room:
            _GLIBC.malloc_trim(0)

    def hold_level(self) -> None:
        """Call it several times a second.

        glibc puts a buffer in the gap that fits best, even one whose pages it had handed back. So frames of changing
        sizes creep through all the gaps that loading a model left. To tell that from need, hand back what is free,
        and see how much the work takes again.
        """
        if not _GLIBC:
            return
        if self._calls_to_wait:
            self._calls_to_wait -= 1
            self._needed = max(self._needed, _private_bytes())
        elif _private_bytes() > self._needed + _CREEP:
            _GLIBC.malloc_trim(0)
            self._calls_to_wait = _SETTLING_CALLS


def _private_bytes() -> int:
    _, resident, shared, *_ = map(int, Path("/proc/self/statm").read_text().split())
    return (resident - shared) * mmap.PAGESIZE
