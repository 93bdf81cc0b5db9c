"""Where the objects are, and the pictures for people."""

import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from geometry_msgs.msg import PoseArray, PoseStamped
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, PointCloud2
from visualization_msgs.msg import Marker, MarkerArray

from amsod_ros.inputs.decode import decode_raw
from amsod_ros.outputs.output import image_message
from amsod_tools.rehearsal.probe import wait_for
from msn_core.objects.overlay import colour_of
from support import scenes
from support.robot import camera

LENS = scenes.lens(69)
PLACE = (0.2, -0.1, 1.5)
BOX = scenes.box(LENS, PLACE)
MILLIMETRES = scenes.with_holes(scenes.picture("depth", BOX))


def play_box(robot, depth=MILLIMETRES):
    cameras = (
        camera("rgb", picture=lambda _: scenes.picture("rgb", BOX), lens=LENS),
        camera("depth", picture=lambda _: depth, lens=LENS),
    )
    robot.play(*cameras)
    robot.probe.next_status("rgb,depth")
    return cameras


def relabelled(picture, encoding, header):
    message = image_message(picture, header)
    message.encoding = encoding
    return message


def newest(robot, messages):
    robot.next_mask()
    robot.next_mask()
    messages.clear()
    return wait_for(messages.copy, 5, "a message")[-1]


def test_a_box_is_placed_within_2_cm_in_each_depth_encoding(robot):
    poses = robot.probe.listen(PoseArray, "saliency/poses")
    robot.set({"smoothing": 0})
    _, depth = play_box(robot)
    expected = robot.next_mask()
    metres = scenes.with_holes(scenes.picture("depth", BOX).astype(np.float32) / 1000, hole=np.nan)
    for encoding, picture, scale in [
        ("16UC1", MILLIMETRES, 0),
        ("mono16", np.where(MILLIMETRES == 0, 65535, MILLIMETRES).astype(np.uint16), 0),
        ("32FC1", metres, 0),
        ("16UC1", MILLIMETRES * 4, 0.00025),
    ]:
        robot.set({"depth.scale": scale})
        depth.edit = lambda message, picture=picture, encoding=encoding: relabelled(picture, encoding, message.header)
        (pose,) = newest(robot, poses).poses
        assert np.linalg.norm(np.subtract((pose.position.x, pose.position.y, pose.position.z), PLACE)) < 0.02
        assert np.abs(robot.next_mask().astype(int) - expected).mean() < 0.5


def test_markers_give_the_size_and_never_go_stale(robot):
    markers, poses = (
        robot.probe.listen(MarkerArray, "saliency/markers"),
        robot.probe.listen(PoseArray, "saliency/poses"),
    )
    colour, depth = play_box(robot)
    colour.picture = lambda seconds: scenes.picture("rgb", BOX, round(seconds * 30))  # Or it would count as frozen.
    clear, cube = newest(robot, markers).markers
    assert (clear.action, cube.type) == (Marker.DELETEALL, Marker.CUBE)
    assert (cube.scale.x, cube.scale.y) == pytest.approx((0.4, 0.3), abs=0.04)
    assert cube.lifetime.sec > 0

    depth.picture = lambda _: MILLIMETRES * ~scenes.box(LENS, PLACE, (0.6, 0.5))
    assert [marker.action for marker in newest(robot, markers).markers] == [Marker.DELETEALL]
    assert not newest(robot, poses).poses


def test_an_x_forward_frame_gets_its_objects_ahead_along_x(robot):
    markers = robot.probe.listen(MarkerArray, "saliency/markers")
    robot.set({"frame_axes": "x_forward"})
    cameras = play_box(robot)
    cube = newest(robot, markers).markers[1]
    assert (cube.pose.position.x, cube.pose.position.y, cube.pose.position.z) == pytest.approx(
        (1.5, -0.2, 0.1), abs=0.02
    )
    assert (cube.scale.y, cube.scale.z) == pytest.approx((0.4, 0.3), abs=0.04)
    for one in cameras:
        one.frame_id = "camera_optical_frame"
    assert newest(robot, markers).markers[1].pose.position.z == pytest.approx(1.5, abs=0.02)


def test_the_overlay_tints_what_is_above_the_threshold(robot):
    overlays = robot.probe.listen(Image, "saliency/overlay")
    jpegs = robot.probe.listen(CompressedImage, "saliency/overlay/compressed")
    infos = robot.probe.listen(CameraInfo, "saliency/camera_info")
    robot.set({"smoothing": 0})
    play_box(robot)
    row, column = scenes.centre_of(BOX.astype(float))[::-1].astype(int)
    overlay = newest(robot, overlays)
    assert overlay.encoding == "rgb8"
    tinted = decode_raw(overlay)[row, column].astype(int)
    assert np.abs(tinted - np.array((210, 40, 30))).max() > 12
    assert abs(int(decode_raw(overlay)[20, 20, 2]) - 150) < 10
    assert cv2.imdecode(np.array(newest(robot, jpegs).data), cv2.IMREAD_COLOR)[
        row, column, ::-1
    ].tolist() == pytest.approx(tinted, abs=12)
    assert newest(robot, infos).k[0] == pytest.approx(LENS.fx)

    mask = robot.next_mask()
    robot.set({"threshold": 1})
    assert decode_raw(newest(robot, overlays))[row, column].tolist() == pytest.approx((210, 40, 30), abs=8)
    assert np.abs(robot.next_mask().astype(int) - mask).max() <= 1


@pytest.mark.ros_package("sensor_msgs_py")
def test_points_read_back(robot):
    from sensor_msgs_py.point_cloud2 import read_points_numpy

    clouds = robot.probe.listen(PointCloud2, "saliency/points")
    play_box(robot)
    points = read_points_numpy(newest(robot, clouds))
    assert np.abs(points[:, 2] - 1.5).max() < 0.02
    assert np.median(points, 0) == pytest.approx(PLACE, abs=0.02)


@pytest.mark.ros_package("vision_msgs")
def test_detections_read_back(robot):
    from vision_msgs.msg import Detection2DArray

    arrays = robot.probe.listen(Detection2DArray, "saliency/detections")
    play_box(robot)
    (detection,) = newest(robot, arrays).detections
    centre = detection.bbox.center.position
    assert (centre.x, centre.y) == pytest.approx(scenes.centre_of(BOX.astype(float)), abs=3)
    assert detection.results[0].hypothesis.score > 0.8
    assert detection.results[0].pose.pose.position.z == pytest.approx(1.5, abs=0.02)


def play_two(robot):
    """Two boxes that sway, the left one nearer."""

    def shot(name, seconds):
        sway = 0.1 * np.sin(2 * seconds)
        near, far = (scenes.box(LENS, (x + sway, 0, 1.5), (0.4, 0.4)) for x in (-0.4, 0.4))
        picture = scenes.picture(name, near | far)
        return picture + (far * 300).astype(np.uint16) if name == "depth" else picture

    robot.play(*(camera(name, 15, picture=lambda s, name=name: shot(name, s), lens=LENS) for name in ("rgb", "depth")))
    robot.probe.next_status("rgb,depth")


def test_ids_are_the_same_in_markers_and_instances_and_outlast_a_switch_of_cameras(robot):
    markers = robot.probe.listen(MarkerArray, "saliency/markers")
    instances = robot.probe.listen(Image, "saliency/instances")
    play_two(robot)
    cubes = sorted(newest(robot, markers).markers[1:], key=lambda cube: cube.pose.position.x)
    assert [round(255 * cube.color.g) for cube in cubes] == [colour_of(cube.id)[1] for cube in cubes]
    for cameras in ("rgb,depth", "depth", "rgb,depth", "rgb"):
        robot.set({"active_modalities": cameras})
        robot.probe.next_status(cameras)
        message = newest(robot, instances)
        assert message.encoding == "mono16"
        assert decode_raw(message)[120, [98, 222]].tolist() == [cube.id for cube in cubes]


def test_the_workspace_is_set_while_the_node_runs(robot):
    poses = robot.probe.listen(PoseArray, "saliency/poses")
    play_two(robot)
    robot.set({"workspace.max_depth": 1.65})
    assert [pose.position.z for pose in newest(robot, poses).poses] == pytest.approx([1.5], abs=0.02)
    robot.set({"workspace.max_depth": 0, "workspace.crop": [0.5, 0.0, 0.5, 1.0]})
    assert [pose.position.z for pose in newest(robot, poses).poses] == pytest.approx([1.8], abs=0.02)
    assert not robot.next_mask()[:, :160].any()
    assert "fractions" in robot.probe.set({"workspace.crop": [0, 0, 320, 240]}).reason


def test_the_example_follows_the_nearest_object(robot):
    targets = robot.probe.listen(PoseStamped, "target")
    play_two(robot)
    robot.next_mask()
    with subprocess.Popen([sys.executable, Path(__file__).parents[2] / "examples/nearest_object.py"]) as example:
        try:
            wait_for(lambda: len(targets) > 5, 30, "the example's targets")
        finally:
            example.terminate()
    assert example.returncode == 0
    assert all(target.pose.position.z == pytest.approx(1.5, abs=0.03) for target in targets.copy())
