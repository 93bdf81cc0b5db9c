"""Topics and files that are not what the parameters say."""

import numpy as np
import pytest
from sensor_msgs.msg import CameraInfo, CompressedImage, PointCloud2
from std_msgs.msg import String

from msn_core.sensors.files import write_png
from support.robot import OK, WARN, camera


@pytest.mark.parametrize(
    ("topic", "kind"),
    [("/diagnostics", "DiagnosticArray"), ("rgb/camera_info", "CameraInfo"), ("chatter", "String")],
)
def test_another_type_on_a_cameras_topic_is_reported_and_the_rest_go_on(robot, topic, kind):
    chatter = robot.probe.node.create_publisher(String, "chatter", 1)
    robot.play(camera("rgb"), camera("depth"))
    robot.set({"depth.topic": topic})
    robot.report("depth", WARN, kind)
    robot.probe.next_status("rgb")
    robot.set({"depth.topic": "depth/image_raw"})
    robot.probe.next_status("rgb,depth")
    robot.probe.node.destroy_publisher(chatter)


def test_a_camera_recovers_when_another_gives_up_its_topic(robot):
    robot.set({"depth.topic": "rgb/image_raw/compressed", "rgb.topic": "thermal/camera_info"})
    robot.set({"rgb.topic": "rgb/image_raw", "depth.topic": "depth/image_raw"})
    robot.play(camera("rgb"), camera("thermal"))
    robot.probe.next_status("rgb,thermal")
    robot.report("rgb", OK)


def test_a_file_that_has_gone_since_it_was_read_blocks_only_itself(robot, tmp_path):
    path = tmp_path / "body.png"
    write_png(path, np.repeat([[255, 0]], 8, 0).astype(np.uint8))
    robot.set({"rgb.ignore_mask": str(path)})
    robot.play(camera("rgb"))
    robot.next_mask()
    path.unlink()
    robot.set({"threshold": 0.6})
    assert "body.png" in robot.probe.set({"rgb.ignore_mask": str(path)}).reason
    robot.set({"max_fps": 20})
    assert not robot.next_mask()[:, :150].any()


@pytest.mark.parametrize(
    "message", [String(data="x" * 99), CompressedImage(format="png", data=bytes(99)), CameraInfo(), PointCloud2()]
)
@pytest.mark.parametrize("topic", ["depth/image_raw", "depth/camera_info"])
def test_messages_of_another_type_leave_the_node_running(robot, topic, message):
    robot.play(camera("rgb"))
    robot.next_mask()
    publisher = robot.probe.node.create_publisher(type(message), topic, 1)
    for _ in range(12):
        publisher.publish(message)
        robot.next_mask()
    if topic == "depth/image_raw":
        robot.report("depth", WARN, type(message).__name__)
    robot.probe.node.destroy_publisher(publisher)
