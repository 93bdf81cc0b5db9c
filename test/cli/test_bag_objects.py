"""`amsod bag -o objects.jsonl`, and the TF in a bag."""

import json

import numpy as np
import pytest
from rosbags.rosbag2 import Writer

from amsod_tools.bags.reader import TYPES
from support import scenes
from support.transforms import OPTICAL, link

LENS, START, FRAMES = scenes.lens(69), 1_700_000_000, 12
MOUNTS = [link("base_link", f"{name}_optical", 0, (0, y, 1), OPTICAL) for name, y in (("rgb", 0), ("depth", -0.15))]


def converted(message):
    """An rclpy message as rosbags' own."""
    from rclpy.serialization import serialize_message

    kind = f"{type(message).__module__.partition('.')[0]}/msg/{type(message).__name__}"
    return TYPES.deserialize_cdr(serialize_message(message), kind)


def drive(path, *, odometry=range(-1, FRAMES + 1), late=0.0, mounts=MOUNTS):
    """A robot that slides left at 0.3 m/s past a box at (1.5, -0.2, 1.1) in `odom`. Depth is not aligned."""
    from amsod_ros.outputs.output import image_message
    from amsod_ros.outputs.pictures import info_message

    tf, records = TYPES.types["tf2_msgs/msg/TFMessage"], []
    for number in range(FRAMES):
        for name, beside in (("rgb", 0), ("depth", 0.15)):
            header = link(f"{name}_optical", "", START + number / 30, (0, 0, 0)).header
            picture = scenes.picture(name, scenes.box(LENS, camera_at=(beside - number / 100, 0, 0)), number)
            records.append((number / 30, f"/{name}/camera_info", converted(info_message(LENS, scenes.SIZE, header))))
            records.append((number / 30 + 0.001, f"/{name}/image_raw", converted(image_message(picture, header))))
    for number in odometry:
        moved = link("odom", "base_link", START + (number + 0.5) / 30, (0, (number + 0.5) / 100, 0))
        records.append(((number + 0.5) / 30 + late, "/tf", tf([converted(moved)])))
    records.append((0.1, "/tf_static", tf(list(map(converted, mounts)))))  # Recorders find it late.
    with Writer(path, version=8) as writer:
        kinds = {topic: message.__msgtype__ for _, topic, message in records}
        connections = {topic: writer.add_connection(topic, kind, typestore=TYPES) for topic, kind in kinds.items()}
        for seconds, topic, message in sorted(records, key=lambda record: record[0]):
            writer.write(connections[topic], round((START + seconds) * 1e9), TYPES.serialize_cdr(message, kinds[topic]))
    return path


def run(amsod, source, *options):
    output = source.parent / "objects.jsonl"
    code, _, complaints = amsod("bag", "--model", "fast", source, "-o", output, *options)
    return code, complaints, [json.loads(line) for line in output.read_text().splitlines()]


@pytest.mark.parametrize("late", [0, 0.3])
def test_an_object_stands_still_in_odom_while_the_robot_moves(amsod, tmp_path, late):
    code, complaints, lines = run(amsod, drive(tmp_path / "in", late=late), "--target-frame", "odom")
    assert (code, complaints) == (0, [])
    assert [line["stamp"] for line in lines] == pytest.approx(START + np.arange(FRAMES) / 30, abs=1e-5)
    for line in lines:
        (found,) = line["objects"]
        assert (line["frame_id"], line["camera_frame_id"], found["id"]) == ("odom", "rgb_optical", 1)
        assert found["position"] == pytest.approx((1.5, -0.2, 1.1), abs=0.02)
        assert found["size"] == pytest.approx((0, 0.4, 0.3), abs=0.04)
        assert found["box"][2:] == pytest.approx((62, 47), abs=6)


def test_without_a_target_frame_objects_are_in_the_cameras(amsod, tmp_path):
    *_, last = run(amsod, drive(tmp_path / "in"))[2]
    assert last["frame_id"] == "rgb_optical"
    assert last["objects"][0]["position"] == pytest.approx((0.31, -0.1, 1.5), abs=0.02)


def test_frames_that_tf_does_not_reach_have_ids_and_boxes_but_no_places(amsod, tmp_path):
    code, (complaint,), lines = run(amsod, drive(tmp_path / "in", odometry=range(2, 8)), "--target-frame", "odom")
    assert (code, "7 of 12" in complaint, "from rgb_optical to odom" in complaint) == (0, True, True)
    assert [bool(line["objects"][0]["position"]) for line in lines] == [3 <= n <= 7 for n in range(FRAMES)]
    assert {line["objects"][0]["id"] for line in lines} == {1}


def test_frames_that_the_bag_lacks_are_named(amsod, tmp_path):
    code, complaints, lines = run(amsod, drive(tmp_path / "in", mounts=MOUNTS[:1]), "--target-frame", "map")
    assert (code, len(lines)) == (1, FRAMES)
    assert ["depth_optical to rgb_optical" in complaints[0], "rgb_optical to map" in complaints[1]] == [True, True]
