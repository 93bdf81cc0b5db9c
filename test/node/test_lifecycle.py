"""Starting, stopping, and failing to start."""

import signal
import subprocess
import sys
import time
from contextlib import closing

import pytest

from amsod_tools.rehearsal.probe import wait_for
from amsod_tools.rehearsal.processes import running, start_node
from support.robot import OK, Robot, camera

WITHOUT = "import sys; sys.modules[{!r}] = None; from amsod_ros.__main__ import main; main()"


def test_transitions_can_be_repeated_and_free_the_model(robot):
    player = robot.play(colour := camera("rgb"))
    memory = []
    for _ in range(4):
        robot.probe.next_status()
        assert robot.transition("deactivate")
        wait_for(lambda: player.subscribers(colour) == 0, 2, "the node to unsubscribe")
        memory.append(robot.megabytes)
        assert robot.transition("cleanup")
        robot.report("model", OK, "unconfigured")
        assert robot.megabytes < memory[-1] - 10
        assert robot.transition("configure")
        assert robot.transition("activate")
    robot.probe.next_status()
    assert memory[-1] < memory[1] * 1.1


def test_without_autostart_it_waits_for_a_lifecycle_manager(tmp_path):
    with closing(Robot(tmp_path, "-p", "autostart:=false", "-p", "model:=missing", namespace="managed")) as robot:
        robot.play(camera("rgb"))
        robot.report("model", OK, "unconfigured")
        assert not robot.transition("configure")
        robot.set({"model": "fast", "threads": 1})
        assert robot.transition("configure")
        assert not robot.probe.collect(0.3)
        assert robot.transition("activate")
        robot.probe.next_status("rgb")


def test_an_invalid_lifecycle_request_is_refused(robot):
    robot.play(camera("rgb"))
    assert not robot.transition("configure")
    assert not robot.transition("cleanup")
    robot.probe.next_status()


@pytest.mark.parametrize(
    "signals", [[signal.SIGINT], [signal.SIGINT] * 2, [signal.SIGTERM]], ids=["int", "twice", "term"]
)
@pytest.mark.parametrize("moment", ["loading", "inferring"])
def test_signals_end_it_quietly(robot, tmp_path, signals, moment):
    robot.set({"active_modalities": ""})
    robot.play(camera("rgb", topic="/other/rgb/image_raw"))
    cache = {"XDG_CACHE_HOME": str(tmp_path)} if moment == "loading" else {}
    with running(start_node({}, "-r", "__ns:=/other", environment=cache)) as node:
        wait_for(lambda: ("preparing" if moment == "loading" else "the reference is now") in node.log, 30, moment)
        time.sleep(0.1)
        for number in signals:
            node.child.send_signal(number)
            time.sleep(0.01)
        assert node.child.wait(2) == 0
        assert "Traceback" not in node.log
    assert not list(tmp_path.glob("amsod/*"))


def fails_with(command, **options):
    done = subprocess.run([sys.executable, *command], capture_output=True, text=True, timeout=60, **options)
    lines = (done.stdout + done.stderr).strip().splitlines()
    assert done.returncode == 1
    assert len(lines) == 1, lines
    return lines[0]


@pytest.mark.parametrize(
    ("parameter", "fix"),
    [
        ("device:=cuda:99", "set device to cpu or auto"),
        ("model:=/no/such.safetensors", "balanced or the path"),
        ("model:={folder}/short.safetensors", "copy or train it again"),
        ("active_modalities:=[rgb,lidar]", "rgb, depth, thermal"),
        ("qos_overrides./saliency/mask.publisher.reliability:=sure", "reliable, best_effort"),
    ],
)
def test_a_bad_start_is_one_line_with_the_fix(predictor, tmp_path, parameter, fix):
    (tmp_path / "short.safetensors").write_bytes(predictor.checkpoint.path.read_bytes()[:-1000])
    arguments = ["--ros-args", "-r", "__ns:=/other", "-p", parameter.format(folder=tmp_path)]
    assert fix in fails_with(["-m", "amsod_ros", *arguments])


@pytest.mark.parametrize("missing", ["torch", "cv2"])
def test_an_interpreter_without_our_libraries_is_named(tmp_path, monkeypatch, missing):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    line = fails_with(["-c", WITHOUT.format(missing), "--ros-args", "-r", "__ns:=/other"])
    assert f"{sys.executable} cannot import {missing}" in line
    assert "python -m colcon build" in line
