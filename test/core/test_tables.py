"""Look-up tables last as long as their calibration is in use."""

import time
import weakref

import numpy as np

from msn_core.sensors import tables


def test_a_table_stays_while_it_is_used_and_goes_when_another_takes_its_place(monkeypatch):
    monkeypatch.setattr(tables, "UNUSED_SECONDS", 0.2)
    table = tables.kept_while_used(np.zeros)
    used, left = weakref.ref(table(1)), weakref.ref(table(2))
    time.sleep(0.25)
    assert table(1) is used()
    assert left() is not None  # A slow camera's would otherwise be built for each frame.
    table(3)
    assert (used() is None, left() is None) == (False, True)


def test_a_moving_camera_leaves_a_bounded_number_of_tables(monkeypatch):
    monkeypatch.setattr(tables, "UNUSED_SECONDS", 1e9)
    table = tables.kept_while_used(np.zeros)
    built = [weakref.ref(table(size)) for size in range(100)]
    assert sum(one() is not None for one in built) == tables.MOST_TABLES
