"""The network runs only when someone wants its results."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from sensor_msgs.msg import Image
from std_srvs.srv import Trigger

from amsod_tools.rehearsal.probe import wait_for
from support import scenes
from support.robot import OK, Robot, camera


def trigger(robot):
    client = robot.probe.node.create_client(Trigger, "saliency/trigger")
    wait_for(client.service_is_ready, 10, "the trigger")
    answer = client.call_async(Trigger.Request())
    wait_for(answer.done, 10, "the trigger's answer")
    return answer.result()


def test_with_no_subscriber_the_network_does_not_run(tmp_path, predictor):
    robot = Robot(tmp_path, namespace="unwatched")
    try:
        for subscription in list(robot.probe.node.subscriptions):
            if "saliency" in subscription.topic_name:
                robot.probe.node.destroy_subscription(subscription)
        (tmp_path / "control.sets").write_text("")
        time.sleep(0.5)
        robot.play(camera("rgb"))
        robot.report("model", OK, "idle", timeout=60)
        time.sleep(0.5)
        assert not robot.sets
        assert len(json.loads(trigger(robot).message)["objects"]) == 1
        instances = robot.probe.listen(Image, "saliency/instances")
        wait_for(lambda: len(instances) > 3, 5, "instances")
        robot.report("model", OK, "using rgb")
    finally:
        robot.close()


def test_a_trigger_gives_one_result_from_a_new_frame_with_continuous_output_off(robot):
    robot.set({"continuous": False})
    colour = camera("rgb")
    robot.play(colour)
    robot.report("model", OK, "on a trigger")
    for count, x in enumerate((0.3, 0.7), 1):
        colour.picture = lambda _, x=x: scenes.picture("rgb", scenes.disc(centre=(x, 0.5)))
        time.sleep(0.3)
        asked, answer = time.time(), trigger(robot)
        record = json.loads(answer.message)
        ((left, _, width, _),) = (found["box"] for found in record["objects"])
        assert answer.success and record["stamp"] > asked - 0.2
        assert left + width / 2 == pytest.approx(320 * x, abs=4)
        time.sleep(0.3)
        assert len(robot.masks) == len(robot.sets) == count


def test_triggers_are_answered_beside_continuous_output_and_beside_each_other(robot):
    robot.set({"max_fps": 0.1})
    robot.play(camera("rgb"))
    with ThreadPoolExecutor(3) as pool:
        assert [answer.success for answer in pool.map(trigger, [robot] * 3)] == [True] * 3


def test_a_trigger_that_cannot_be_served_says_why(robot):
    answer = trigger(robot)
    assert (answer.success, "camera" in answer.message) == (False, True)
    robot.set({"target_frame": "nowhere"})
    robot.play(camera("rgb"))
    answer = trigger(robot)
    assert (answer.success, "from camera to nowhere" in answer.message) == (False, True)
    assert robot.transition("deactivate")
    assert trigger(robot).message == "the node is not active"
    assert robot.transition("activate")
