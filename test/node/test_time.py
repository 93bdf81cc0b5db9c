"""Late frames, wrong clocks, loops and pauses."""

import time
from collections import Counter

import numpy as np
import pytest

from amsod_tools.rehearsal.tour import longest_pause
from support.robot import OK, WARN, camera, three_cameras


def numbered(name, lost=None):
    plain = camera(name).picture

    def picture(seconds):
        number = round(seconds * 30) % 250
        frame = plain(seconds).copy()
        frame.flat[0] = number
        return None if lost is not None and number % 20 == lost else frame

    return picture


def test_pairs_match_despite_a_lost_frame_and_late_delivery(robot):
    robot.play(camera("rgb", picture=numbered("rgb", lost=5)), camera("depth", picture=numbered("depth"), delay=0.3))
    robot.probe.next_status("rgb,depth")
    statuses = robot.probe.collect(2)
    pairs = [found for found in robot.sets if len(found) == 2]
    assert len(pairs) > 40
    assert all(pair["rgb"]["number"] == pair["depth"]["number"] for pair in pairs)
    assert np.mean([status.modalities == "rgb,depth" for status in statuses]) > 0.9


@pytest.mark.parametrize(
    ("stamp", "offset"),
    [(lambda s: s - 0.6, 0.6), (lambda s: s - 12_000, 12_000), (lambda s: 0, None)],
    ids=["early", "hours behind", "zero"],
)
def test_a_camera_with_a_wrong_clock_is_reported_and_fused_by_arrival(robot, stamp, offset):
    robot.play(camera("rgb"), camera("thermal", 9, stamp=stamp))
    robot.report("thermal", WARN, "pairing by arrival")
    memory = robot.megabytes
    measured = float(robot.figures("thermal")["clock_offset_s"])
    statuses = robot.probe.collect(0.7)
    assert measured == pytest.approx(offset or time.time(), abs=0.1 if offset else 10)
    assert np.mean([status.modalities == "rgb,thermal" for status in statuses]) > 0.9
    assert longest_pause(robot.probe.statuses) < 0.5
    assert robot.megabytes < memory + 5


@pytest.mark.parametrize("fall", [2, 4295])
def test_each_pass_of_a_loop_is_whole_and_no_set_spans_a_jump(robot, fall):
    cameras = camera("rgb", on=False), camera("thermal", 9, on=False)
    player = robot.play(*cameras)
    start = player.started_at + 0.49
    for one in cameras:
        one.stamp = lambda seconds: 1e5 + (seconds - start) - fall * ((seconds - start) // 2)
        # By the frame's own time, since one from before the start that was sent late would make a pass of its own.
        one.picture = lambda seconds, picture=one.picture: picture(seconds) if seconds > 0.49 else None
        one.on = True
    time.sleep(start + 6.2 - time.time())
    sets = [found for found in robot.sets if "rgb" in found]
    passes = np.cumsum(np.diff([0, *(found["rgb"]["stamp"] for found in sets)]) < 0)
    masks, fused = (
        Counter(passes),
        Counter(number for number, found in zip(passes, sets, strict=True) if len(found) == 2),
    )
    assert masks[0] > 50
    assert min(masks[1], masks[2]) >= 0.95 * masks[0]
    assert min(fused[1], fused[2]) >= 0.9 * masks[0]
    assert max(abs(found["rgb"]["stamp"] - found["thermal"]["stamp"]) for found in sets if len(found) == 2) < 0.25


def test_simulated_time_with_no_clock_and_a_long_pause(robot):
    robot.set({"use_sim_time": True})
    cameras = three_cameras()
    robot.play(*cameras)
    robot.probe.next_status("rgb,depth,thermal")
    robot.report("rgb", OK, "receiving")
    for one in cameras:
        one.on = False
    time.sleep(10)
    assert robot.figures("model")["used"] == "rgb,depth,thermal"
    seen = len(robot.log)
    for one in cameras:
        one.stamp, one.on = (lambda seconds: seconds - 10), True
    statuses = robot.probe.collect(0.7)
    assert len(statuses) > 10
    assert all(status.modalities.startswith("rgb") for status in statuses)
    assert statuses[-1].modalities == "rgb,depth,thermal"
    assert "the reference is now" not in robot.log[seen:]
