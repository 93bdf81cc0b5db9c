import platform
import subprocess
import sys

import pytest

PROGRAM = """
import psutil
from msn_core.allocator import Reserve, keep_freed_memory

def kept_after(frames):
    pile = [b"x" * 2**20 for _ in range(frames)]
    del pile
    reserve.trim()
    return (psutil.Process().memory_info().rss - at_rest) >> 20

keep_freed_memory(32)
reserve = Reserve(48)
reserve.rest()
at_rest = psutil.Process().memory_info().rss
print(kept_after(30), kept_after(100))
"""

CREEP = """
import psutil
from msn_core.allocator import Reserve, keep_freed_memory

keep_freed_memory(32)
sizes = range(500_000, 1_500_000, 20_000)
gaps, between = zip(*[(b"x" * size, b"x" * 200_000) for size in sizes])
del gaps
reserve = Reserve(48)
reserve.rest()
at_rest, most = psutil.Process().memory_info().rss, 0
for size in sorted([*sizes] * 6):
    len(b"x" * (size - 100))
    most = max(most, psutil.Process().memory_info().rss - at_rest)
print(most >> 20)
"""

LARGER = """
import psutil
from msn_core.allocator import Reserve, keep_freed_memory

keep_freed_memory(32)
reserve = Reserve(48)
reserve.rest()
at_rest = psutil.Process().memory_info().rss
frames, between = zip(*[(b"x" * 1_000_000, b"x" * 40_000) for _ in range(20)])
for _ in range(20):
    reserve.hold_level()
del frames
frames = [b"x" * 2_000_000 for _ in range(10)]
reserve.hold_level()
print((psutil.Process().memory_info().rss - at_rest) >> 20)
"""

THREADS = """
import threading
import psutil
from msn_core.allocator import keep_freed_memory, share_one_heap

def pile_up():
    len([b"x" * 2**20 for _ in range(20)])
    done.release()
    threading.Event().wait()

keep_freed_memory(32)
share_one_heap()
done, at_rest = threading.Semaphore(0), psutil.Process().memory_info().rss
for _ in range(4):
    threading.Thread(target=pile_up, daemon=True).start()
    done.acquire()
print((psutil.Process().memory_info().rss - at_rest) >> 20)
"""

pytestmark = pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="other allocators are left alone")


def growth(program):
    return int(subprocess.check_output([sys.executable, "-c", program], timeout=60))


def test_threads_that_pile_up_frames_in_turn_need_the_memory_of_one():
    assert growth(THREADS) < 30


def test_a_small_pile_of_frames_is_kept_for_reuse_and_a_large_one_is_handed_back():
    small, large = map(int, subprocess.check_output([sys.executable, "-c", PROGRAM], timeout=60).split())
    assert 25 < small < 35
    assert large < 5


def test_larger_frames_take_the_place_of_smaller_ones():
    assert growth(LARGER.replace("reserve.hold_level()", "pass")) > 35
    assert growth(LARGER) < 23


def test_frames_of_changing_sizes_do_not_creep_through_the_gaps_that_loading_left():
    assert growth(CREEP.replace("reserve.rest()", "reserve.rest(); reserve.unplug()")) > 30
    assert growth(CREEP) < 8


@pytest.mark.parametrize("layout", [[], ["--addr-compat-layout"]])
def test_resting_takes_no_memory_wherever_the_kernel_maps_large_blocks(layout):
    program = """
import psutil
from msn_core.allocator import Reserve

before = psutil.Process().memory_info().vms
Reserve(48).rest()
print((psutil.Process().memory_info().vms - before) >> 20)
"""
    laid_out = ["setarch", platform.machine(), *layout]
    if subprocess.call([*laid_out, "true"]):
        pytest.skip("this container does not let a process choose its memory layout")
    assert int(subprocess.check_output([*laid_out, sys.executable, "-c", program], timeout=60)) < 20
