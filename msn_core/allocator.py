"""Tells glibc when to keep freed memory, and when to hand it back."""

import ctypes
import mmap
import platform
from pathlib import Path

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
# More than small objects add, which would otherwise cost a resting camera its memory.
_CREEP = 2 << 20
# Long enough for a slow model's whole frame, whose memory would otherwise be handed back again and again.
_SETTLING_CALLS = 10
_GAP_SIZES = [1 << bits for bits in range(24, 14, -1)]
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
if _GLIBC:
    _GLIBC.malloc.restype = _GLIBC.sbrk.restype = ctypes.c_void_p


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
        self._plugs: list[int] = []

    def rest(self) -> None:
        """Hand back all that is free, and measure from here.

        glibc puts a buffer in the gap that fits best, even one whose pages it has handed back. Frames of changing sizes
        would creep through all the gaps that loading a model left, so those are plugged with blocks that are never
        written, and so take no memory.
        """
        if not _GLIBC:
            return
        self.unplug()
        _GLIBC.malloc_trim(0)
        start, end = _heap_start(), _GLIBC.sbrk(ctypes.c_ssize_t(0))
        for size in _GAP_SIZES:
            while (block := _GLIBC.malloc(ctypes.c_size_t(size))) and start <= block < end - size:
                self._plugs.append(block)
            _GLIBC.free(ctypes.c_void_p(block))
        self._at_rest = self._needed = _private_bytes()

    def unplug(self) -> None:
        """Let a model that is about to load use the gaps."""
        while _GLIBC and self._plugs:
            _GLIBC.free(ctypes.c_void_p(self._plugs.pop()))

    def trim(self) -> None:
        """Hand back what a pile of frames has left behind."""
        if _GLIBC and _private_bytes() > self._at_rest + self._room:
            _GLIBC.malloc_trim(0)

    def hold_level(self) -> None:
        """Call it several times a second.

        Larger frames do not fit the gaps that smaller ones left. To tell such growth from need, hand back what is free,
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


def _heap_start() -> int:
    """It is `start_brk` in proc(5). Blocks that glibc maps outside the heap may lie below it."""
    return int(Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[44])


def _private_bytes() -> int:
    _, resident, shared, *_ = map(int, Path("/proc/self/statm").read_text().split())
    return (resident - shared) * mmap.PAGESIZE
