import random
from itertools import pairwise

import pytest

from amsod_ros.conditions import Condition
from amsod_ros.scheduling.choice import Chooser, CostModel

ACCURACY = {"rgb": 0.85, "depth": 0.75, "thermal": 0.78, "rgb,depth": 0.87, "rgb,thermal": 0.89, "depth,thermal": 0.82}
EVEN = {"rgb": 30, "depth": 30, "thermal": 30}


def choices(load, seconds, target=20, rates=EVEN, dark=()):
    """When the choice changed, and to what, with masks that take `load(now, cameras)` x 20 ms for each camera."""
    costs = CostModel(dict.fromkeys(rates, 0.02), [0.001] * 3)
    chooser, changes, chance = Chooser(costs, lambda subset: ACCURACY.get(",".join(subset), 0.9)), [], random.Random(0)
    for tick in range(seconds * 20):
        now, used = tick / 20, chooser.choice or tuple(rates)
        costs.record(len(used), used, (0.02 * len(used) + 0.001) * load(now, len(used)) * chance.uniform(0.9, 1.1), now)
        choice = ",".join(chooser.update(rates, target, now, dark=dark, at_slowest=False))
        if choice and (not changes or changes[-1][1] != choice):
            changes.append((now, choice))
    return changes, chooser.reason


def test_it_settles_on_the_most_accurate_subset_that_holds_the_rate():
    ((when, choice),), reason = choices(lambda *_: 1, 200)
    assert (choice, when < 5) == ("rgb,thermal", True)
    assert "rgb,thermal is the most accurate choice that holds 20 masks/s" in reason.sentence


@pytest.mark.parametrize("load", [0.7, 0.74, 0.78, 0.8, 0.82, 0.84, 1.1, 1.2, 1.25])
@pytest.mark.parametrize("surprise", [1, 1.3], ids=["as modelled", "dearer than modelled"])
def test_it_changes_at_most_once_a_minute_under_steady_load(load, surprise):
    changes, _ = choices(lambda _, cameras: load * (surprise if cameras == 3 else 1), 400)
    times = [when for when, _ in changes if when > 5]
    assert all(later - earlier >= 60 for earlier, later in pairwise(times))


def test_it_returns_when_there_is_room():
    changes, _ = choices(lambda now, _: 2 if 10 < now < 20 else 0.4, 40)
    assert [choice for _, choice in changes] == ["rgb,depth,thermal", "rgb", "rgb,depth,thermal"]
    assert changes[1][0] < 15
    assert changes[2][0] < 26


def test_a_dark_colour_camera_goes_first():
    changes, reason = choices(lambda *_: 1, 10, dark=("rgb",))
    assert changes[-1][1] == "depth,thermal"
    assert "rgb is dark" in reason.sentence


def test_a_slow_camera_is_cheap_but_cannot_set_the_rate():
    assert choices(lambda *_: 0.85, 10, rates={**EVEN, "thermal": 5})[0][-1][1] == "rgb,depth,thermal"
    assert choices(lambda *_: 2.2, 10, rates={**EVEN, "thermal": 9}, dark=("rgb",))[0][-1][1] == "depth"


def test_it_says_when_nothing_holds_the_rate():
    changes, reason = choices(lambda *_: 5, 100)
    assert [choice for _, choice in changes] == ["rgb"]
    assert reason.condition is Condition.TOO_SLOW
