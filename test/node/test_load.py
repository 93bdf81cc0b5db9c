"""A model that is too slow, a model that fails, and a subscriber that stalls."""

import os
import select
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from amsod_tools.rehearsal.probe import Status, wait_for
from amsod_tools.rehearsal.tour import rate_of
from support import scenes
from support.robot import ERROR, OK, Robot, camera, three_cameras

VIEWER = """
import rclpy
from sensor_msgs.msg import Image
rclpy.init()
node = rclpy.create_node("viewer")
node.create_subscription(Image, "saliency/overlay", lambda _: print("seen", flush=True), 5)
rclpy.spin(node)
"""


def test_a_slow_model_skips_frames_and_never_falls_behind(robot):
    robot.control(encode_seconds=0.2)
    robot.play(camera("rgb"))
    robot.probe.next_status()
    statuses = robot.probe.collect(30)
    latencies = [status.received - status.stamp for status in statuses]
    third = len(latencies) // 3
    assert abs(np.median(latencies[-third:]) - np.median(latencies[:third])) < 0.05
    assert np.median(latencies) < 0.35
    assert int(robot.figures("model")["skipped_frames"]) > 600
    asked = time.monotonic()
    robot.set({"threshold": 0.6})
    assert time.monotonic() - asked < 1


def test_masks_that_arrive_in_a_burst_count_at_the_cameras_rate():
    statuses = [Status(max(frame / 30, 0.5), frame / 30, "rgb", 1, 1) for frame in range(45)]
    assert rate_of(statuses) == pytest.approx(30)
    assert rate_of(statuses[:1]) == rate_of([]) == 0


def test_a_stalled_viewer_leaves_the_mask_rate_alone(robot):
    large = [scenes.picture("rgb", scenes.disc((640, 480)), seed) for seed in range(2)]
    robot.play(camera("rgb", picture=lambda seconds: large[round(seconds * 30) % 2]))
    with subprocess.Popen([sys.executable, "-c", VIEWER], stdout=subprocess.PIPE, text=True) as viewer:
        try:
            assert select.select([viewer.stdout], [], [], 20)[0], "the viewer got no overlay"
            before = rate_of(robot.probe.collect(1.5))
            os.kill(viewer.pid, signal.SIGSTOP)
            stalled = rate_of(robot.probe.collect(2.5))
        finally:
            viewer.kill()
        assert "seen" in viewer.stdout.read()
    assert stalled > 0.9 * before


def test_an_inference_error_is_reported_and_the_node_recovers(robot):
    robot.play(camera("rgb"))
    robot.probe.next_status()
    robot.control(error="CUDA out of memory")
    robot.report("model", ERROR, "CUDA out of memory")
    assert "CUDA out of memory" in robot.log
    robot.control()
    robot.probe.next_status()
    robot.report("model", OK)


def test_max_fps_caps_the_rate(robot):
    robot.set({"max_fps": 12})
    robot.play(camera("rgb"))
    robot.probe.next_status()
    assert 10 < rate_of(robot.probe.collect(1.5)) < 13.5


def test_target_fps_drops_cameras_and_takes_them_back(tmp_path):
    # Two cameras fit and three do not, whether the real work adds 1 ms or 45.
    robot = Robot(tmp_path, "-p", "target_fps:=5", namespace="slow", encode_seconds=0.067)
    try:
        robot.play(*three_cameras(thermal_rate=30))
        first = robot.probe.next_status()
        wait_for(lambda: "most accurate choice" in robot.log, 5, "a choice")
        assert time.time() - first.received < 5
        time.sleep(0.3)
        statuses = robot.probe.collect(2)
        assert rate_of(statuses) >= 5
        assert robot.log.count("most accurate choice") == 1
        assert robot.figures("model")["used"].count(",") == 1
        assert robot.get("active_modalities") == ["rgb", "depth", "thermal"]
        robot.control()
        robot.probe.next_status("rgb,depth,thermal", timeout=8)
    finally:
        robot.close()
