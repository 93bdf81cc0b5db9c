"""Steady masks and lasting ids."""

import tracemalloc

import numpy as np
import pytest

from msn_core import Placement
from msn_core.objects import track
from support import scenes
from support.table import LENS, Ball, Block, ColourModel, camera_pose, photograph, stream

LEFT, RIGHT = Ball(-0.15, 0, 0.05), Ball(0.15, 0, 0.05)
BOTH, WHICH = photograph([LEFT, RIGHT])
EMPTY, ONLY_LEFT = photograph([])[0], photograph([LEFT])[0]


def play(watch, frames, start=0, rate=30):
    return [watch(**pictures, stamp=start + number / rate) for number, pictures in enumerate(frames)]


def id_at(result, inside):
    return np.bincount(result.instances[inside]).argmax()


def scripted(*strengths):
    """A model that is this sure of the right half of the picture, frame by frame."""
    script = iter(strengths)
    return ColourModel(lambda saliency: saliency * np.where(np.arange(224) < 112, 1, next(script)).astype(np.float32))


def test_a_still_scene_gives_the_single_frames_map():
    assert all(np.array_equal(result.grid, result.raw) for result in play(stream(), [BOTH] * 3))


@pytest.mark.parametrize("strengths", [(1, 1, 0, 1, 1), (0, 0, 1, 0, 0), (0.6, 0.4, 0.6, 0.4, 0.6)])
def test_one_frames_mistake_does_not_show(strengths):
    results = play(stream(scripted(*strengths)), [BOTH] * 5)
    assert {(len(r.objects), bool(np.median(r.saliency[WHICH == 2]) > 0.5)) for r in results} == {
        (2, True) if strengths[0] else (1, False)
    }
    unsteadied = play(stream(scripted(*strengths), smoothing=0), [BOTH] * 5)
    assert [len(result.objects) for result in unsteadied] == [1 + (strength > 0.5) for strength in strengths]


@pytest.mark.parametrize("strength", [1, 0.6])
def test_an_object_shows_and_clears_within_three_frames(strength):
    frames = [ONLY_LEFT] * 3 + [BOTH] * 6 + [ONLY_LEFT] * 3
    results = play(stream(scripted(*[strength] * 12)), frames)
    assert [len(results[number].objects) for number in (2, 5, 8, 11)] == [1, 2, 2, 1]
    assert np.median(results[5].saliency[WHICH == 2]) > 0.5 > results[11].saliency[WHICH == 2].max()


def test_the_mask_follows_the_network_within_three_frames_where_the_picture_shows_no_change():
    results = play(stream(scripted(0, *[0.55] * 3, *[1] * 5, *[0.45] * 3)), [BOTH] * 12)
    assert np.median(results[3].saliency[WHICH == 2]) > 0.5 > np.median(results[11].saliency[WHICH == 2])


def test_the_mask_does_not_trail_a_moving_object():
    watch = stream()
    for number in range(8):
        pictures, which = photograph([Ball(-0.2 + 0.03 * number, 0, 0.06)])
        result = watch(**pictures, stamp=number / 30)
        assert scenes.iou(result.saliency, which > 0) > 0.85
        assert [found.id for found in result.objects] == [1]


@pytest.mark.parametrize("rgb", [np.zeros_like(EMPTY["rgb"]), EMPTY["rgb"]], ids=["at night", "camouflaged"])
def test_the_mask_does_not_trail_an_object_that_only_thermal_sees(rgb):
    watch = stream(ColourModel(watched="thermal"))
    for number in range(8):
        inside = scenes.disc(centre=(0.25 + 0.05 * number, 0.5))
        result = watch(rgb=rgb, thermal=scenes.picture("thermal", inside), stamp=number / 30)
        assert scenes.iou(result.saliency, inside) > 0.9
        assert [found.id for found in result.objects] == [1]


@pytest.mark.parametrize(
    ("pictures", "stamp"),
    [
        ({"rgb": np.where(WHICH[..., None], BOTH["rgb"], BOTH["rgb"] // 3)}, 10.1),
        (BOTH, 9),
        (BOTH, 11),
        ({"thermal": scenes.picture("thermal", WHICH > 0)}, 10.1),
    ],
    ids=["a cut", "a time jump", "a long gap", "a new reference"],
)
def test_the_mask_starts_afresh(pictures, stamp):
    watch = stream(scripted(1, 0.4))
    watch(**BOTH, stamp=10)
    result = watch(**pictures, stamp=stamp)
    assert np.array_equal(result.grid, result.raw)
    assert len(result.objects) == 1


@pytest.mark.parametrize("cover", [EMPTY, {"rgb": np.zeros_like(EMPTY["rgb"])}], ids=["taken away", "lens covered"])
def test_ids_survive_half_a_second_out_of_sight_but_not_two(cover):
    results = play(stream(), [BOTH] * 3 + [cover] * 15 + [BOTH] * 3 + [cover] * 60 + [BOTH] * 3)
    ids = [[id_at(results[frame], number == WHICH) for number in (1, 2)] for frame in (2, 20, -1)]
    assert not results[17].objects
    assert ids[0] == ids[1] and sorted(ids[0]) == [1, 2] and sorted(ids[2]) == [3, 4]


def test_an_object_that_has_gone_is_not_brought_back_by_a_moments_doubt():
    results = play(stream(scripted(*[1] * 3, *[0] * 12, *[0.6] * 4, *[0] * 5, *[1] * 3)), [BOTH] * 27)
    assert {len(result.objects) for result in results[8:24]} == {1}
    assert [found.id for found in results[-1].objects] == [1, 2]


def test_something_else_in_the_same_place_gets_another_id():
    blue = photograph([LEFT._replace(colour=(30, 60, 220))])[0]
    assert [found.id for found in play(stream(), [ONLY_LEFT] * 3 + [EMPTY] * 5 + [blue] * 3)[-1].objects] == [2]


def test_an_object_that_passes_behind_something_keeps_its_id():
    screen, watch, ids = Block(0, -0.12, (0.22, 0.01, 0.2), colour=(90, 90, 90)), stream(), []
    for number in range(30):
        pictures, _ = photograph([Ball(-0.3 + 0.02 * number, 0), screen])
        ids.append([found.id for found in watch(**pictures, stamp=number / 30).objects])
    assert [] in ids
    assert ids[-1] == [1] and all(seen in ([], [1]) for seen in ids)


@pytest.mark.parametrize("cameras", [("rgb",), ("rgb", "depth")], ids=",".join)
def test_two_that_cross_keep_their_ids_and_their_order(cameras):
    watch, ids = stream(), []
    for number in range(25):
        x = -0.24 + 0.02 * number
        pictures, which = photograph([Ball(x, 0, 0.05), Ball(-x, 0.11, 0.05)])
        result = watch(**{name: pictures[name] for name in cameras}, stamp=number / 30)
        ids.append([id_at(result, which == thing) for thing in (1, 2)])
    assert ids[-1] == ids[0] == [found.id for found in result.objects] == [1, 2]


def test_ids_survive_a_switch_of_cameras_and_of_model():
    """The thermal camera is turned half round, so each object is where the other was."""
    watch = stream(calibration={"thermal": Placement(homography=(-1, 0, 319, 0, -1, 239, 0, 0, 1))})
    before = [id_at(watch(rgb=BOTH["rgb"], stamp=0), number == WHICH) for number in (1, 1, 2)][1:]
    turned = watch(thermal=scenes.picture("thermal", WHICH[::-1, ::-1] > 0), stamp=0.03)
    assert [id_at(turned, WHICH[::-1, ::-1] == number) for number in (1, 2)] == before
    watch(rgb=BOTH["rgb"], stamp=0.07)
    watch.use(ColourModel(side=336))
    assert [id_at(watch(rgb=BOTH["rgb"], stamp=0.1), number == WHICH) for number in (1, 2)] == before


def test_poses_keep_ids_when_the_camera_jumps_from_one_ball_to_the_next():
    balls, watch = [Ball(x, 0) for x in (-0.15, 0, 0.15)], stream()
    ids = []
    for number, pose in enumerate([camera_pose(), camera_pose(0.15), camera_pose(yaw=1.2), camera_pose(-0.15)]):
        pictures, which = photograph(balls, pose)
        result = watch(**pictures, stamp=number / 10, pose=pose)
        if which.any():
            ids.append([id_at(result, which == ball) for ball in (1, 2, 3)])
    assert len(ids) == 3 and ids[0] == ids[1] == ids[2]


def test_a_pose_that_jumps_while_the_camera_stands_still_costs_no_ids():
    watch = stream()
    results = [watch(**BOTH, pose=camera_pose(x)) for x in (0, 0, 0.3, 0.3, 5)]
    assert len({tuple(id_at(result, number == WHICH) for number in (1, 2)) for result in results}) == 1


def test_a_position_stays_put_while_the_network_marks_more_and_less_of_an_object():
    bar, pose = Block(0, 0, (0.4, 0.06, 0.06)), camera_pose()
    pictures, ends = photograph([bar])[0], iter(([224] * 8 + [130] * 8) * 6)
    places = {}
    for smoothing in (0.95, 0):
        watch = stream(ColourModel(lambda saliency: saliency * (np.arange(224) < next(ends))), smoothing=smoothing)
        results = play(watch, [pictures | {"pose": pose}] * 48)
        places[smoothing] = np.array([result.objects[0].position for result in results])
    assert np.ptp(places[0][:, 0]) > 0.05
    assert np.ptp(places[0.95][:, 0]) < np.ptp(places[0][:, 0]) / 2
    assert (np.abs(places[0.95] - bar.centre) < np.array(bar.size) / 2 + 0.003).all()


def test_a_position_does_not_lag_behind_a_moving_object():
    frames = [photograph([Ball(-0.2 + 0.02 * number, 0, 0.06)])[0] for number in range(15)]
    steadied, single = ([r.objects[0].position for r in play(stream(smoothing=s), frames)] for s in (0.95, 0))
    assert np.abs(np.subtract(steadied, single)).max() < 0.006


def test_an_old_results_objects_leave_the_tracks_alone():
    watch = stream()
    old = watch.process(EMPTY | {"rgb": photograph([Ball(0, 0.2)])[0]["rgb"]}, 0)
    ids = [found.id for found in watch(**BOTH, stamp=1).objects]
    assert len(old.objects) == 1
    assert [found.id for found in watch(**BOTH, stamp=1.03).objects] == ids


def test_ids_start_again_after_the_last_and_skip_those_in_use(monkeypatch):
    monkeypatch.setattr(track, "LAST_ID", 3)
    results = play(stream(), [ONLY_LEFT, *([BOTH] + [ONLY_LEFT] * 5) * 3], rate=1)
    assert [[found.id for found in result.objects] for result in results[1::6]] == [[1, 2], [1, 3], [1, 2]]


def test_memory_is_flat_while_objects_come_and_go():
    watch, sizes = stream(calibration={"rgb": Placement(LENS)}), []
    tracemalloc.start()
    for lap in range(30):
        play(watch, [BOTH] + [EMPTY] * 5, start=lap * 2, rate=3)
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[-1] - sizes[3] < 50_000
