"""Changing the node while it runs."""

import shutil
import time
from itertools import cycle, islice

import pytest
from rcl_interfaces.msg import Parameter, ParameterType, ParameterValue
from rcl_interfaces.srv import DescribeParameters, ListParameters, SetParameters

from amsod_ros.config.settings import SPECS
from amsod_tools.rehearsal.probe import wait_for
from amsod_tools.rehearsal.tour import ROUTE, longest_pause, switch
from msn_core.modalities import CAMERAS, parse_subset
from support.robot import ERROR, OK, camera, three_cameras


def test_two_hundred_switches_under_load(robot, policy):
    cameras = dict(zip(CAMERAS, three_cameras(thermal_rate=30), strict=True))
    player = robot.play(*cameras.values())
    robot.probe.next_status(ROUTE[-1])
    for number, names in enumerate(islice(cycle(ROUTE), 200)):
        switch(robot.probe, parse_subset(names))
        wanted = [int(name in names) for name in cameras]
        wait_for(lambda: [player.subscribers(one) for one in cameras.values()] == wanted, 2, "subscriptions")  # noqa: B023
        if number == 40:
            memory = robot.megabytes
    assert robot.megabytes < memory * 1.05
    robot.stop_cameras()
    time.sleep(0.3)
    used = {found[next(iter(found))]["stamp"]: ",".join(found) for found in robot.sets}
    assert all(status.modalities == used[status.stamp] for status in robot.probe.statuses)
    assert "inference failed" not in robot.log


def test_lists_as_people_type_them(robot):
    player = robot.play(*(cameras := three_cameras()))
    typed = [(["thermal", "rgb"], "rgb,thermal"), ("rgb", "rgb"), ("rgb,thermal", "rgb,thermal"), (["RGB"], "rgb")]
    for value, used in [*typed, ("[depth]", "depth"), (["rgb", "rgb"], "rgb")]:
        robot.set({"active_modalities": value})
        robot.probe.next_status(used)
    for value in (["rgb", "lidar"], [1]):
        result = robot.probe.set({"active_modalities": value})
        assert not result.successful
        assert "rgb, depth, thermal" in result.reason
    assert robot.get("active_modalities") == ["rgb", "rgb"]
    assert robot.probe.next_status().modalities == "rgb"

    empty = Parameter(name="active_modalities", value=ParameterValue(type=ParameterType.PARAMETER_BOOL_ARRAY))
    assert robot.probe.call(SetParameters, "set_parameters", parameters=[empty]).results[0].successful
    robot.report("model", OK, "paused")
    time.sleep(0.2)  # The mask that was in hand still comes out.
    assert not robot.probe.collect(0.3)
    assert [player.subscribers(one) for one in cameras] == [0, 0, 0]


def test_an_atomic_set_with_one_bad_value_changes_nothing(robot):
    robot.play(*three_cameras())
    robot.probe.next_status("rgb,depth,thermal")
    assert not robot.probe.set({"active_modalities": ["depth"], "threshold": 1.5}).successful
    assert not robot.probe.set({"active_modalities": ["depth"], "threshold": "high"}).successful
    assert (robot.get("active_modalities"), robot.get("threshold")) == (list(CAMERAS), 0.5)
    time.sleep(0.3)
    robot.probe.next_status("rgb,depth,thermal")


def test_every_parameter_is_described(robot):
    names = robot.probe.call(ListParameters, "list_parameters").result.names
    assert set(names) - {"use_sim_time", "start_type_description_service"} == set(SPECS)
    for described in robot.probe.call(DescribeParameters, "describe_parameters", names=list(SPECS)).descriptors:
        assert described.description
        assert bool(described.floating_point_range or described.integer_range) == bool(SPECS[described.name].limits)


@pytest.mark.parametrize("name", ["model", "device"])
def test_a_bad_model_leaves_the_old_one_running_and_a_good_one_takes_over(robot, predictor, tmp_path, name):
    robot.play(camera("rgb"))
    robot.probe.next_status()
    broken = tmp_path / "broken.safetensors"
    broken.write_bytes(predictor.checkpoint.path.read_bytes()[:100_000])
    robot.set({name: str(broken) if name == "model" else "cuda:99"})
    robot.report("model", ERROR, "still running fast")
    assert robot.get(name) == SPECS[name].default

    good = str(shutil.copy(predictor.checkpoint.path, tmp_path)) if name == "model" else "cpu"
    robot.set({name: good})
    robot.report("model", OK, timeout=30)
    robot.probe.next_status()
    assert robot.get(name) == good
    assert name == "device" or robot.figures("model")["model"] == good
    assert longest_pause(robot.probe.statuses) < 1
    seen = robot.log.count("running fast on")
    robot.set({name: SPECS[name].default})
    wait_for(lambda: robot.log.count("running fast on") > seen, 30, "the default model")
