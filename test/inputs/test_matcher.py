"""The matcher on a made-up clock."""

import math
import random
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from amsod_ros.config.settings import make_settings
from amsod_ros.inputs.frames import Frame
from amsod_ros.inputs.matcher import Matcher
from msn_core.modalities import CAMERAS
from support.properties import examples


def frames(camera, rate, seconds=4, *, phase=0.0, delay=0.0, jitter=0.0, lost=0.0, stamp=lambda t: t + 100, when=None):
    """Frames whose `header` is the true time at which they were taken."""
    chance, arrival = random.Random(camera), 0
    for number in range(int(seconds * rate)):
        taken = (number + phase) / rate
        arrival = max(arrival + 1e-5, taken + delay + chance.uniform(0, jitter))
        if chance.random() >= lost and (when is None or when(taken)):
            yield Frame(camera, np.full((2, 2), number + 1, np.uint16), stamp(taken), arrival, taken)


def run(*streams, watch=lambda matcher: None, clock=lambda t: t + 100, **parameters):
    """Each set, with the time at which it came out."""
    matcher, sets = Matcher(make_settings(parameters)), []
    for old in sorted((frame for stream in streams for frame in stream), key=lambda frame: frame.arrival):
        while (now := matcher.deadline) <= old.arrival:
            sets += [(now, found) for found in matcher.poll(now)]
        frame = Frame(old.camera, old.picture, old.stamp, old.arrival, old.header, age=clock(old.arrival) - old.stamp)
        sets += [(frame.arrival, found) for found in matcher.add(frame)]
        watch(matcher)
    return sets + [(old.arrival, found) for found in matcher.poll(math.inf)]


def share(sets, cameras, after=1.0, before=math.inf):
    return np.mean([",".join(found.frames) == cameras for _, found in sets if after < found.reference.header < before])


plausible = st.fixed_dictionaries(
    {
        "rate": st.sampled_from([5, 9, 15, 25, 30, 60]),
        "phase": st.floats(0, 1),
        "delay": st.floats(0, 0.3),
        "jitter": st.floats(0, 0.01),
        "lost": st.sampled_from([0, 0.05]),
    }
)
clocks = st.sampled_from(
    [
        lambda t: t,
        lambda t: 0,
        lambda t: t - 12_000,
        lambda t: t % 1.3,
        lambda t: t + 4295 * (t < 2),
        lambda t: t + 50 * (t > 1),
        lambda t: hash(t) % 97,
    ]
)


@examples(60)
@given(st.tuples(*[plausible] * 3))
def test_no_frame_is_outside_its_tolerance(options):
    cameras = dict(zip(CAMERAS, options, strict=True))
    sets = run(*(frames(name, **camera) for name, camera in cameras.items()))
    assert len(sets) > 2 * cameras["rgb"]["rate"]
    for _, found in sets:
        reference = found.reference
        for name, frame in found.frames.items() if reference.header > 2 else ():
            period, own = 1 / cameras[reference.camera]["rate"], 1 / cameras[name]["rate"]
            lag = max(0, cameras[name]["delay"] - cameras[reference.camera]["delay"]) + 0.02
            limit = 1.5 * own + lag if own > 1.25 * period else max(own, period) / 2
            assert abs(frame.header - reference.header) <= limit + 1e-5


@examples(60)
@given(st.tuples(*[st.tuples(plausible, clocks, st.floats(0, 4), st.floats(0, 2))] * 3))
def test_whatever_the_clocks_stamps_never_go_back_in_an_epoch_and_memory_is_bounded(options):
    def watch(matcher):
        for name, (camera, *_) in zip(CAMERAS, options, strict=True):
            assert len(matcher.feeds[name].frames) <= 0.6 * camera["rate"] + 8

    streams = [
        frames(name, **camera, stamp=clock, when=lambda t, dies=dies, dead=dead: not dies < t < dies + dead)
        for name, (camera, clock, dies, dead) in zip(CAMERAS, options, strict=True)
    ]
    sets = run(*streams, watch=watch)
    assert sets
    for (_, first), (_, second) in pairwise(sets):
        assert (second.epoch, second.reference.stamp) >= (first.epoch, first.reference.stamp)
        assert second.reference is not first.reference


@pytest.mark.parametrize(
    "options", [{}, {"phase": 0.4}, {"phase": 0.8}, {"delay": 0.3}, {"jitter": 0.02}, {"rate": 60}]
)
def test_a_camera_of_like_rate_joins_every_set(options):
    sets = run(frames("rgb", 30), frames("depth", **{"rate": 30, **options}), frames("thermal", 9, delay=0.05))
    assert len(sets) == 120
    assert share(sets, "rgb,depth,thermal", before=3.5) == 1


def worst_mismatch(sets, after):
    late = [found.frames for _, found in sets if after < found.reference.header < 3.5]
    return max(abs(found["rgb"].header - found["depth"].header) for found in late)


@pytest.mark.parametrize("since", [0, 1])
@pytest.mark.parametrize("ahead", [0.15, 0.3, 0.45])
@pytest.mark.parametrize("wrong", ["rgb", "depth"])
def test_a_camera_stamped_in_the_future_is_paired_with_what_was_seen_at_the_same_time(wrong, ahead, since):
    def watch(matcher):
        assert matcher.feeds["rgb"].last.header < since + 1 or len(matcher.feeds[wrong].frames) <= 3

    stamps = {wrong: {"stamp": lambda t: t + 100 + ahead * (t >= since)}}
    sets = run(*(frames(name, 30, delay=0.02, **stamps.get(name, {})) for name in ("rgb", "depth")), watch=watch)
    assert worst_mismatch(sets, after=since + 0.3) == 0
    assert max(now - found.reference.arrival for now, found in sets if found.reference.header > since + 0.3) < 0.04


@pytest.mark.parametrize("ahead", [-5, -0.3, 0, 0.15, 0.4, 5])
def test_a_late_camera_is_still_waited_for_when_the_nodes_own_clock_is_off(ahead):
    sets = run(frames("rgb", 30, delay=0.02), frames("depth", 30, delay=0.3), clock=lambda t: t + 100 - ahead)
    assert worst_mismatch(sets, after=1) == 0


def test_a_slow_camera_is_never_waited_for_and_a_lost_frame_only_briefly():
    sets = run(frames("rgb", 30), frames("thermal", 9, delay=0.2))
    assert all(now == found.reference.arrival for now, found in sets[10:])
    sets = run(frames("rgb", 30), frames("depth", 30, lost=0.2, delay=0.002))
    assert max(now - found.reference.arrival for now, found in sets[3:]) < 0.025


@pytest.mark.parametrize("speed", [0.2, 3])
def test_simulated_time_at_another_speed(speed):
    clock = {"stamp": lambda t: t * speed, "seconds": 6}
    sets = run(
        frames("rgb", 30 * speed, **clock),
        frames("depth", 30 * speed, delay=0.004, **clock),
        frames("thermal", 9 * speed, **clock),
    )
    assert share(sets, "rgb,depth,thermal", after=2, before=5.5) == 1


@pytest.mark.parametrize("rate", [0.5, 1, 3])
def test_slow_cameras_work_alone_and_take_over(rate):
    assert share(run(frames("rgb", rate, 12), frames("depth", rate, 12, delay=0.003)), "rgb,depth", after=4.1) == 1
    sets = run(frames("rgb", 30, 5), frames("thermal", rate, 12, phase=0.5))
    assert sum(found.reference.camera == "thermal" for _, found in sets) >= 6 * rate - 1


def test_no_set_spans_a_jump_even_with_a_late_camera():
    looped = {"stamp": lambda t: t % 3, "seconds": 9}
    sets = run(
        frames("rgb", 30, **looped), frames("depth", 30, delay=0.3, **looped), frames("thermal", 9, delay=0.1, **looped)
    )
    assert len(sets) == 270
    assert all(abs(frame.header - found.reference.header) < 0.3 for _, found in sets for frame in found.frames.values())
    assert share(sets, "rgb,depth,thermal", after=3.4, before=5.6) == 1


def test_time_offset_overrides_the_guess():
    """Depth comes later than max_lag, which by itself is taken for a wrong clock."""

    def gaps(**parameters):
        sets = run(frames("rgb", 30), frames("depth", 30, delay=0.6), **parameters)
        late = [found for _, found in sets if 1 < found.reference.header < 3]
        assert len(late) == 59
        return [found.reference.header - found.frames["depth"].header for found in late]

    assert min(gaps()) > 0.45
    assert gaps(**{"depth.time_offset": 1e-6}) == [0] * 59


def test_a_new_reference_on_another_clock_gives_masks_at_once():
    sets = run(frames("rgb", 30, 2), frames("depth", 30, stamp=lambda t: t - 12_000))
    assert max(second - first for (first, _), (second, _) in pairwise(sets)) < 0.35


def test_a_flaky_reference_does_not_flicker_in_and_out():
    sets = run(frames("rgb", 30, 3, when=lambda t: t < 1 or round(t * 30) % 15 == 0), frames("depth", 30))
    assert {found.reference.camera for now, found in sets if now > 1.6} == {"depth"}


def test_a_clock_that_went_back_during_a_pause_gives_masks_at_once():
    matcher = Matcher(make_settings({"active_modalities": "rgb"}))
    for frame in frames("rgb", 30, 1):
        matcher.add(frame)
    matcher.configure(make_settings({"active_modalities": ""}))
    matcher.configure(make_settings({"active_modalities": "rgb"}))
    assert matcher.add(Frame("rgb", frame.picture, stamp=1, arrival=5))


@pytest.mark.parametrize(("early", "late"), [("rgb", "depth"), ("depth", "rgb")])
@pytest.mark.parametrize("delay", [0.002, 0.3])
def test_only_an_early_cameras_frames_are_held_and_only_for_the_lag(early, late, delay):
    held = []

    def watch(matcher):
        held.append({name: len(stream.frames) for name, stream in matcher.feeds.items()})

    sets = run(frames(early, 30), frames(late, 30, delay=delay), watch=watch)
    assert share(sets, "rgb,depth", before=3.5) == 1
    assert max(counts[early] for counts in held[90:]) <= 30 * delay + 3
    assert max(counts[late] for counts in held[90:]) == 1


def test_an_early_camera_never_spans_a_jump_and_is_paired_from_the_start_of_a_loop():
    looped = {"stamp": lambda t: t % 3, "seconds": 6}
    sets = run(frames("rgb", 30, delay=0.3, **looped), frames("depth", 30, **looped))
    assert share(sets, "rgb,depth", after=2.99, before=5.5) == 1
    assert all(len({frame.header for frame in found.frames.values()}) == 1 for _, found in sets)


def test_a_camera_whose_stamps_keep_going_back_is_paired_by_arrival():
    sets = run(frames("rgb", 30), frames("depth", 30, stamp=lambda t: t % 0.2))
    assert share(sets, "rgb,depth", after=1.5, before=3.5) == 1


@pytest.mark.parametrize("early", ["rgb", "depth"])
@pytest.mark.parametrize("jumper", ["rgb", "depth"])
@pytest.mark.parametrize("jump", [12_000, -4295])
def test_a_clock_that_jumps_keeps_hardly_more_frames_waiting_than_the_lag_did(early, jumper, jump):
    held = []
    streams = [
        frames(name, 30, stamp=lambda t, name=name: t + 1e4 + 0.3 * (name == early) + jump * (name == jumper and t > 2))
        for name in ("rgb", "depth")
    ]
    run(*streams, watch=lambda matcher: held.append(sum(len(feed.frames) for feed in matcher.feeds.values())))
    assert max(held) <= 0.3 * 30 + 10
