"""Cameras that die, freeze or go blind."""

import time

import numpy as np

from amsod_ros.conditions import Condition, Report
from amsod_ros.inputs.decode import decode_raw, stamp_seconds
from amsod_ros.outputs.diagnostics import MOST_LINES, Diagnostics
from amsod_tools.rehearsal.tour import longest_pause
from support import scenes
from support.robot import ERROR, OK, WARN, camera, three_cameras

ALL = "rgb,depth,thermal"


def test_any_camera_may_stop_and_rejoin(robot, policy):
    cameras = dict(zip(ALL.split(","), three_cameras(), strict=True))
    robot.play(*cameras.values())
    robot.probe.next_status(ALL)
    time.sleep(0.5)
    for name, stopped in cameras.items():
        others = ",".join(other for other in cameras if other != name)
        stopped.on, start = False, time.time()
        assert robot.probe.next_status(others).received - start < 0.5
        robot.report(name, WARN, "has stopped")
        time.sleep(start + 5 - time.time())
        assert robot.probe.statuses[-1].modalities in (others, others.partition(",")[0])
        stopped.on = True
        robot.probe.next_status(ALL, timeout=2)
        robot.report(name, OK)
    assert longest_pause(robot.probe.statuses) < 0.5
    assert robot.get("active_modalities") == list(cameras)


def test_a_thermal_shutter_leaves_no_gap_ghost_or_flash(robot):
    def place(seconds):
        return 0.5 + 0.25 * np.sin(seconds * 2), 0.5

    shutter = {"frozen at": None, "counts": 0}

    def heat(seconds):
        seconds = shutter["frozen at"] or seconds
        return (
            scenes.picture("thermal", scenes.disc((160, 120), place(seconds)), round(seconds * 9)) + shutter["counts"]
        )

    def worst_recent_mask():
        masks = robot.masks.copy()
        masks = [m for m in masks if stamp_seconds(m.header) > stamp_seconds(masks[-1].header) - 0.19]
        return min(
            scenes.iou(decode_raw(m), scenes.disc(centre=place(stamp_seconds(m.header) - player.started_at)))
            for m in masks
        )

    thermal = camera("thermal", 9, picture=heat)
    colour = camera("rgb", picture=lambda seconds: scenes.picture("rgb", scenes.disc((160, 120), place(seconds))))
    player = robot.play(colour, thermal)
    robot.probe.next_status("rgb,thermal")
    thermal.on = False
    time.sleep(2)
    thermal.on = True
    robot.probe.next_status("rgb,thermal")

    shutter["frozen at"] = time.time() - player.started_at
    time.sleep(1)
    assert robot.probe.statuses[-1].modalities == "rgb"
    assert worst_recent_mask() > 0.8
    robot.report("thermal", WARN, "frozen")

    shutter["frozen at"] = None
    robot.probe.next_status("rgb,thermal")
    shutter["counts"] = 300
    time.sleep(0.25)
    assert worst_recent_mask() > 0.6  # A 9 Hz frame trails the moving object a little.
    assert longest_pause(robot.probe.statuses) < 0.5


def test_a_still_noise_free_simulator_is_not_dropped(robot):
    stills = {name: scenes.picture(name, scenes.disc()) for name in ALL.split(",")}
    robot.play(*(camera(name, picture=lambda _, still=still: still) for name, still in stills.items()))
    robot.probe.next_status(ALL)
    assert np.mean([status.modalities == ALL for status in robot.probe.collect(1.2)]) > 0.9
    assert "frozen" not in robot.log


def test_depth_with_no_valid_pixel_is_left_out_unless_it_is_the_last(robot):
    colour = camera("rgb")
    robot.play(colour, camera("depth", picture=lambda _: np.full((60, 80), np.nan, np.float32)))
    robot.report("depth", WARN, "no valid depth")
    assert robot.probe.next_status().modalities == "rgb"
    colour.on = False
    robot.probe.next_status("depth")
    assert (robot.next_mask() > 127).mean() < 0.01


def test_require_all_publishes_nothing_rather_than_fall_back(robot):
    robot.set({"require_all": True})
    cameras = three_cameras()
    robot.play(*cameras)
    robot.probe.next_status()
    cameras[1].on = False
    robot.report("model", ERROR, "require_all")
    cameras[1].on = True
    robot.probe.next_status()
    assert {status.modalities for status in robot.probe.statuses} == {ALL}


def test_faults_that_flicker_do_not_flood_the_log(robot, capfd):
    diagnostics = Diagnostics(robot.probe.node)

    def lines(camera, causes, start=0):
        for number, cause in enumerate(causes):
            finding = Condition.UNDECODABLE.of(topic="/eye", cause=cause)
            diagnostics.update({camera: Report(finding)}, start + number / 100)
        return "".join(capfd.readouterr()).count("skipping undecodable")

    assert lines("rgb", [f"step is {number}" if number % 2 else "corrupt" for number in range(50)]) == 2
    assert lines("rgb", ["corrupt"], start=10) == 1
    assert lines("depth", "abcdefghijklmnop", start=20) == MOST_LINES
