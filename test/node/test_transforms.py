"""Objects in the robot's frame, from TF as tf2_ros publishes it."""

import time
from contextlib import contextmanager

import numpy as np
import pytest
from geometry_msgs.msg import PoseArray
from sensor_msgs.msg import PointCloud2
from visualization_msgs.msg import MarkerArray

from amsod_ros.inputs.decode import stamp_seconds
from amsod_tools.rehearsal.probe import wait_for
from support import scenes
from support.robot import ERROR, OK, WARN, camera
from support.transforms import OPTICAL, link

pytestmark = pytest.mark.ros_package("tf2_ros")

LENS, PLACE = scenes.lens(69), (0.2, -0.1, 1.5)
MOUNT = link("base_link", "colour_optical", 0, (0.3, 0, 1), OPTICAL)
IN_BASE = (1.8, -0.2, 1.1)


def play(robot, depth_frame="colour_optical", depth_at=(0, 0, 0)):
    rgb, depth = scenes.picture("rgb", scenes.box(LENS)), scenes.picture("depth", scenes.box(LENS, camera_at=depth_at))
    cameras = (
        camera("rgb", 15, picture=lambda _: rgb, lens=LENS, frame_id="colour_optical"),
        camera("depth", 15, picture=lambda _: depth, lens=LENS, frame_id=depth_frame),
    )
    robot.play(*cameras)
    robot.probe.next_status("rgb,depth")
    return cameras


@contextmanager
def fixed(robot, *links):
    from tf2_ros import StaticTransformBroadcaster

    broadcaster = StaticTransformBroadcaster(robot.probe.node)
    broadcaster.sendTransform(list(links))
    try:
        yield
    finally:
        robot.probe.node.destroy_publisher(broadcaster.pub_tf)


def xyz(position):
    return position.x, position.y, position.z


def fresh(messages):
    time.sleep(0.4)
    messages.clear()
    return wait_for(messages.copy, 5, "a message")[-1]


@pytest.mark.ros_package("vision_msgs")
def test_target_frame_holds_for_poses_markers_points_and_3d_detections(robot):
    from sensor_msgs_py.point_cloud2 import read_points_numpy
    from vision_msgs.msg import Detection2DArray, Detection3DArray

    kinds = {"poses": PoseArray, "markers": MarkerArray, "points": PointCloud2}
    kinds |= {"detections_3d": Detection3DArray, "detections": Detection2DArray}
    heard = [robot.probe.listen(kind, f"saliency/{topic}") for topic, kind in kinds.items()]
    robot.set({"target_frame": "/base_link"})
    with fixed(robot, MOUNT):
        play(robot)
        poses, markers, cloud, solid, flat = map(fresh, heard)
        robot.report("transforms", OK, "base_link")
    cube, (detection,) = markers.markers[1], solid.detections
    assert {message.header.frame_id for message in (poses, cube, cloud, solid, detection)} == {"base_link"}
    for position in (poses.poses[0].position, cube.pose.position, detection.bbox.center.position):
        assert xyz(position) == pytest.approx(IN_BASE, abs=0.02)
    assert np.median(read_points_numpy(cloud), 0) == pytest.approx(IN_BASE, abs=0.02)
    assert xyz(detection.bbox.size) == pytest.approx((0, 0.4, 0.3), abs=0.04)
    assert detection.id == flat.detections[0].id == str(cube.id)
    assert flat.header.frame_id == "colour_optical"
    assert xyz(flat.detections[0].results[0].pose.pose.position) == pytest.approx(PLACE, abs=0.02)


def test_a_missing_transform_is_named_and_holds_up_no_mask(robot):
    poses = robot.probe.listen(PoseArray, "saliency/poses")
    robot.set({"target_frame": "base_link"})
    play(robot)
    robot.report("transforms", ERROR, "from colour_optical to base_link")
    assert np.median([status.latency_ms for status in robot.probe.collect(1)]) < 400
    assert not poses
    with fixed(robot, MOUNT):
        assert xyz(fresh(poses).poses[0].position) == pytest.approx(IN_BASE, abs=0.02)
        robot.report("transforms", OK)


def test_a_late_transform_is_waited_for_and_taken_at_the_frames_stamp(robot):
    from tf2_ros import TransformBroadcaster

    poses, start = robot.probe.listen(PoseArray, "saliency/poses"), time.time()
    broadcaster = TransformBroadcaster(robot.probe.node)
    robot.set({"target_frame": "odom"})
    with fixed(robot, MOUNT):
        play(robot)
        while len(poses) < 10 and time.time() < start + 15:
            then = time.time() - 0.25
            broadcaster.sendTransform(link("odom", "base_link", then, (then - start, 0, 0)))
            time.sleep(0.03)
    robot.probe.node.destroy_publisher(broadcaster.pub_tf)
    stamps = [stamp_seconds(message.header) for message in poses.copy()]
    assert len(stamps) >= 10 and stamps == sorted(stamps)
    for message, stamp in list(zip(poses.copy(), stamps, strict=False))[-5:]:
        assert message.poses[0].position.x == pytest.approx(IN_BASE[0] + stamp - start, abs=0.02)


def test_unaligned_depth_is_registered_through_tf(robot):
    markers = robot.probe.listen(MarkerArray, "saliency/markers")
    play(robot, "depth_optical", (0.2, 0, 0))
    robot.report("transforms", WARN, "from depth_optical to colour_optical")
    with fixed(robot, MOUNT, link("base_link", "depth_optical", 0, (0.3, -0.2, 1), OPTICAL)):
        time.sleep(1)
        _, cube = fresh(markers).markers
    assert xyz(cube.pose.position) == pytest.approx(PLACE, abs=0.02)
    assert xyz(cube.scale)[:2] == pytest.approx((0.4, 0.3), abs=0.04)
