"""Look-up tables last as long as their calibration is in use."""

import time
import weakref

import numpy as np

from msn_core import Lens, Placement
from msn_core.sensors import tables
from msn_core.sensors.registration import Pair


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


def test_one_lens_at_two_resolutions_needs_no_table():
    def lenses(other):
        reference = Placement(lens=Lens(640, 480, 600, 600, 319.5, 239.5))
        return Pair(Placement(lens=other), (320, 240), reference, (640, 480), (640, 480)).lenses

    assert lenses(Lens(320, 240, 300, 300, 159.5, 119.5)) is None
    assert lenses(Lens(320, 240, 301, 300, 159.5, 119.5))
    assert lenses(Lens(320, 240, 300, 300, 160.5, 119.5))
    assert lenses(Lens(320, 240, 300, 300, 159.5, 119.5, (0.1, 0, 0, 0, 0)))
