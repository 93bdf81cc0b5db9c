"""Finding the cameras, and saying so when they cannot be found."""

import time
from contextlib import closing

import numpy as np
from sensor_msgs.msg import CompressedImage

from amsod_tools.rehearsal.probe import wait_for
from support import scenes
from support.robot import ERROR, OK, WARN, Robot, camera


def test_each_publishers_reliability_is_matched(robot, policy):
    large = [scenes.picture("rgb", scenes.disc((1280, 720)), seed) for seed in range(2)]
    colour = camera("rgb", 15, picture=lambda seconds: large[round(seconds * 15) % 2])
    robot.play(colour)
    warm = [scenes.picture("thermal", scenes.disc((160, 90)), seed) for seed in range(2)]  # The same view.
    heat = lambda seconds: warm[round(seconds * 9) % 2]  # noqa: E731
    thermal = robot.play(camera("thermal", 9, picture=heat, reliable=False))
    robot.probe.next_status("rgb,thermal", timeout=3)

    received = int(robot.figures("rgb")["frames"])
    sent = colour.sent
    time.sleep(2)
    received = int(robot.figures("rgb")["frames"]) - received
    assert received >= 0.95 * (colour.sent - sent)

    for reliable in (True, False):
        thermal.close()
        robot.probe.next_status("rgb", timeout=3)
        thermal = robot.play(camera("thermal", 9, picture=heat, reliable=reliable))
        robot.probe.next_status("rgb,thermal", timeout=3)
        subscribers = lambda: robot.probe.node.get_subscriptions_info_by_topic("/thermal/image_raw")  # noqa: E731
        wanted = ["RELIABLE" if reliable else "BEST_EFFORT"]
        wait_for(lambda: [s.qos_profile.reliability.name for s in subscribers()] == wanted, 3, "a matching QoS")  # noqa: B023


def test_qos_overrides_are_obeyed(tmp_path):
    overrides = "/q/rgb/image_raw.subscription", "/q/saliency/markers.publisher"
    arguments = [part for name in overrides for part in ("-p", f"qos_overrides.{name}.reliability:=best_effort")]
    with closing(Robot(tmp_path, *arguments, namespace="q")) as robot:
        robot.play(camera("rgb", picture=lambda _: scenes.picture("rgb", scenes.disc((80, 60)))), camera("depth"))
        robot.probe.next_status("rgb,depth")
        node = robot.probe.node
        ends = [node.get_subscriptions_info_by_topic(f"/q/{name}/image_raw") for name in ("rgb", "depth")]
        ends += [node.get_publishers_info_by_topic(f"/q/saliency/{name}") for name in ("markers", "poses")]
        assert [end.qos_profile.reliability.name for (end,) in ends] == ["BEST_EFFORT", "RELIABLE"] * 2


def test_a_misspelt_topic_and_a_mute_publisher_get_distinct_messages(robot):
    robot.set({"rgb.topic": "camera/colour/image_raw", "thermal.topic": "heat"})
    robot.play(
        camera("rgb", topic="camera/color/image_raw"),
        camera("depth", on=False),
        camera("thermal", topic="heat", kind=CompressedImage, on=False),
    )
    misspelt = robot.report("rgb", WARN, "no publisher on /camera/colour/image_raw").message
    assert "/camera/color/image_raw" in misspelt
    assert "shared memory" in robot.report("depth", WARN, "no data on /depth/image_raw", timeout=3).message
    robot.report("thermal", WARN, "thermal.transport")
    robot.report("model", ERROR, "no masks")
    assert "no publisher on /camera/colour/image_raw" in robot.log
    assert "shared memory" in robot.log

    robot.set({"rgb.topic": "camera/color/image_raw"})
    robot.probe.next_status("rgb")
    robot.report("rgb", OK)


def test_the_mask_takes_the_references_size_frame_and_stamp(robot):
    robot.play(camera("depth", frame_id="eye", stamp=lambda seconds: round(seconds * 30) / 32), camera("thermal", 9))
    robot.probe.next_status("depth,thermal")
    robot.probe.collect(0.2)
    mask = robot.masks[-1]
    assert (mask.encoding, mask.width, mask.height, mask.header.frame_id) == ("mono8", *scenes.SIZE, "eye")
    assert mask.header.stamp.nanosec % 31_250_000 == 0
    assert scenes.iou(np.reshape(mask.data, (mask.height, mask.width)), scenes.disc()) > 0.85
    assert "the reference is now depth" in robot.log


def test_two_nodes_in_two_namespaces_do_not_collide(robot, tmp_path):
    other = Robot(tmp_path, namespace="left")
    try:
        robot.play(camera("rgb"))
        other.play(camera("thermal"))
        other.set({"threshold": 0.9})
        robot.probe.next_status("rgb")
        other.probe.next_status("thermal")
        other.report("thermal", OK, "/left/thermal/image_raw")
        assert {status.modalities for status in robot.probe.statuses} == {"rgb"}
        assert {status.modalities for status in other.probe.statuses} == {"thermal"}
        assert robot.get("threshold") == 0.5
    finally:
        other.close()
