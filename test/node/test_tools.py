"""The commands that work with a live node."""

import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from rcl_interfaces.srv import ListParameters

from amsod_ros.inputs.decode import decode_raw, stamp_seconds
from amsod_ros.outputs.pictures import MaskOutput
from amsod_ros.parameter_file import read_parameter_file
from amsod_tools.bags.reader import Bag, deserialise
from amsod_tools.rehearsal.probe import wait_for
from amsod_tools.rehearsal.processes import running, start_node, start_replay
from amsod_tools.rehearsal.scene import write_clip
from support import bags, scenes
from support.robot import camera

AMSOD = [sys.executable, "-m", "amsod_tools.cli"]


def realsense_and_lepton():
    lens = scenes.lens(69)
    return (
        camera("rgb", topic="/camera/camera/color/image_raw", lens=lens, frame_id="colour"),
        camera("depth", topic="/camera/camera/depth/image_rect_raw", frame_id="depth"),
        camera("depth", topic="/camera/camera/aligned_depth_to_color/image_raw", lens=lens, frame_id="colour"),
        camera(
            "thermal", 9, topic="/lepton/image_raw", reliable=False, frame_id="lepton\nx: [", stamp=lambda s: s - 0.7
        ),
    )


def test_doctors_file_gives_masks(robot, tmp_path):
    robot.play(*realsense_and_lepton())
    text = subprocess.check_output([*AMSOD, "doctor", "--seconds", "2"], text=True, timeout=30)
    (tmp_path / "params.yaml").write_text(text)
    assert "aligned_depth" in read_parameter_file(tmp_path / "params.yaml")["depth.topic"]
    for finding in ("best effort", "16UC1", "may not line up"):
        assert finding in text
    assert float(re.search(r"thermal.time_offset to (\d\.\d+)", text)[1]) == pytest.approx(0.7, abs=0.05)
    with running(start_node({}, "-r", "__node:=second", "--params-file", str(tmp_path / "params.yaml"))):
        robot.probe.next_status("rgb,depth,thermal", timeout=20)


def test_a_bag_gives_the_live_nodes_masks(robot, tmp_path):
    robot.set({"smoothing": 0})  # The two start at different frames, and the node may skip some.
    (file := tmp_path / "single.yaml").write_text("/**: {ros__parameters: {smoothing: 0.0}}")
    source = bags.record(tmp_path / "in", 30)
    subprocess.run([*AMSOD, "bag", source, "-o", tmp_path / "out", "--params-file", file], check=True, timeout=60)
    recorded = [decode_raw(deserialise(record)) for record in Bag(tmp_path / "out").records(["/saliency/mask"])]
    cameras = [
        camera(name, rate, picture=lambda seconds, name=name: bags.scene(name, round(seconds * 30) % 30))
        for name, rate in (("thermal", 10), ("rgb", 30), ("depth", 30))
    ]
    player = robot.play(*cameras)
    robot.probe.next_status("rgb,depth,thermal")
    compared = {}

    def enough():
        """Gather the masks whose frames were paired as the bag's are."""
        masks, sets = robot.masks.copy(), {found["rgb"]["stamp"]: found for found in robot.sets if len(found) == 3}
        for mask in masks:
            stamp = stamp_seconds(mask.header)
            number = round((stamp - player.started_at) * 30) % 30
            if number > 3 and stamp in sets and round((stamp - sets[stamp]["thermal"]["stamp"]) * 30) == number % 3:
                compared[stamp] = number, mask
        return len(compared) > 15

    wait_for(enough, 15, "16 masks to compare")
    for number, mask in compared.values():
        assert np.array_equal(decode_raw(mask), recorded[number])


def test_replay_plays_each_folder_at_its_rate(robot, tmp_path):
    folders = write_clip(tmp_path, 4, {"rgb": (160, 120), "thermal": (80, 60)})
    with running(start_replay(folders, "--rate", "20", "--thermal-rate", "5", "--seconds", "8")) as replay:
        robot.probe.next_status("rgb,thermal", timeout=20)
        time.sleep(0.7)
        assert float(robot.figures("rgb")["rate_hz"]) == pytest.approx(20, abs=2)
        assert float(robot.figures("thermal")["rate_hz"]) == pytest.approx(5, abs=0.5)
        assert replay.child.wait(10) == 0


def test_an_output_with_no_subscriber_does_no_work(robot):
    class Unheard(MaskOutput):
        topic = "unheard"

        def message(self, delivery):
            raise AssertionError

    output = Unheard(robot.probe.node)
    output.offer(None)
    robot.probe.listen(output.publisher.msg_type, "unheard")
    wait_for(output.publisher.get_subscription_count, 5, "the subscriber")
    with pytest.raises(AssertionError):
        output.offer(None)


def test_the_manual_lists_the_nodes_topics_and_parameters(robot):
    manual = (Path(__file__).parents[2] / "docs/reference.md").read_text()
    listed = set(re.findall(r"`(saliency/[\w/]+)`", manual))
    needs_a_package = {"saliency/points", "saliency/detections", "saliency/detections_3d"}
    topics = {name[1:] for name, _ in robot.probe.node.get_publisher_names_and_types_by_node("amsod", "/")}
    topics |= {name[1:] for name, _ in robot.probe.node.get_service_names_and_types_by_node("amsod", "/")}
    assert {name for name in topics if name.startswith("saliency/")} | needs_a_package == listed

    rows = re.findall(r"^\| `([\w.<>]+)` \|", manual.partition("## Parameters")[2].partition("## Topics")[0], re.M)
    declared = robot.probe.call(ListParameters, "list_parameters").result.names
    own = {name for name in declared if name not in ("use_sim_time", "start_type_description_service")}
    assert {name if name in rows else "<camera>." + name.partition(".")[2] for name in own} == set(rows)
