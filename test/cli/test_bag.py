import subprocess
import sys

import cv2
import numpy as np
import pytest
from rosbags.rosbag2 import StoragePlugin

from amsod_ros.inputs.decode import decode_raw
from amsod_tools.bags.reader import Bag, deserialise
from msn_core.sensors.files import read_picture
from support import bags

PLUGINS = pytest.mark.parametrize("plugin", [StoragePlugin.MCAP, StoragePlugin.SQLITE3], ids=["mcap", "sqlite"])
WITHOUT_ROS = """
import atexit, sys
sys.modules.update(dict.fromkeys(["rclpy", "sensor_msgs", "std_msgs"]))
atexit.register(lambda: print(next(line.split()[1] for line in open("/proc/self/status") if "VmHWM" in line)))
from amsod_tools.cli.__main__ import main
main()
"""


def video(path):
    capture, frames = cv2.VideoCapture(str(path)), []
    while (frame := capture.read()[1]) is not None:
        frames.append(frame)
    return frames


@PLUGINS
@pytest.mark.parametrize("compressed", [False, True], ids=["raw", "compressed"])
def test_every_frame_gets_the_predictors_mask(amsod, predictor, tmp_path, plugin, compressed):
    bags.record(tmp_path / "in", 15, plugin=plugin, compressed=compressed)
    (tmp_path / "single.yaml").write_text("/**: {ros__parameters: {smoothing: 0.0}}")
    options = "--format", "sqlite" if compressed else "mcap", "--params-file", tmp_path / "single.yaml"
    assert amsod("bag", tmp_path / "in", "-o", tmp_path / "out", *options).code == 0
    out = Bag(tmp_path / "out")
    masks, statuses = (list(map(deserialise, out.records([f"/saliency/{name}"]))) for name in ("mask", "status"))
    assert len(masks) == 15
    assert statuses[10].status[0].values[0].value == "rgb,depth,thermal"
    expected = predictor(rgb=bags.scene("rgb", 10), depth=bags.scene("depth", 10), thermal=bags.scene("thermal", 9))
    assert np.abs(decode_raw(masks[10]) - 255 * expected).max() < 1.5


def test_masks_are_steadied_as_a_streams_are(amsod, predictor, tmp_path):
    assert amsod("bag", bags.record(tmp_path / "in", 6), "-o", tmp_path / "out", "--modalities", "rgb").code == 0
    stream = predictor.stream()
    expected = [stream(rgb=bags.scene("rgb", number), stamp=number / 30).mask for number in range(6)]
    masks = [decode_raw(deserialise(record)) for record in Bag(tmp_path / "out").records(["/saliency/mask"])]
    assert np.array_equal(masks, expected)


def test_pngs_a_video_and_a_comparison(amsod, tmp_path):
    source = bags.record(tmp_path / "in", 12)
    assert (
        amsod("bag", source, "-o", tmp_path / "png", "--format", "png", "--thermal-topic", bags.TOPICS["thermal"]).code
        == 0
    )
    assert [read_picture(path).shape for path in (tmp_path / "png").iterdir()] == [(120, 160)] * 4
    assert amsod("bag", source, "-o", tmp_path / "overlay.mp4").code == 0
    assert len(video(tmp_path / "overlay.mp4")) == 12
    code, out, _ = amsod("bag", source, "-o", tmp_path / "compare.mp4", "--compare")
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in out.splitlines() if line.startswith("|")][2:]
    assert (code, len(rows), rows[-1][0], rows[-1][3]) == (0, 7, "rgb,depth,thermal", "1.0")
    assert video(tmp_path / "compare.mp4")[0].shape == (2 * 240, 4 * 320, 3)


@PLUGINS
@pytest.mark.parametrize("metadata", [True, False], ids=["with metadata", "recorder killed"])
def test_what_precedes_a_cut_is_kept(amsod, tmp_path, plugin, metadata):
    source = bags.record(tmp_path / "in", 60, plugin=plugin)
    (storage,) = (path for path in source.iterdir() if path.suffix != ".yaml")
    storage.write_bytes(kept := storage.read_bytes()[: storage.stat().st_size * 2 // 3])
    if not metadata:
        (source / "metadata.yaml").unlink()
    code, _, (line,) = amsod("bag", source, "-o", tmp_path / "out", "--model", "fast")
    assert (code, "what came before was kept" in line) == (1, True)
    assert 28 <= Bag(tmp_path / "out").topics["/saliency/mask"][1] <= 41
    assert storage.read_bytes() == kept


def test_bad_input_is_one_line_and_nothing_is_overwritten(amsod, tmp_path):
    source = bags.record(tmp_path / "in", 3)
    before = {path: path.read_bytes() for path in source.iterdir()}
    (tmp_path / "junk.mcap").write_text("junk")
    for arguments, cause in [
        ((source, "-o", source), "already exists"),
        ((tmp_path / "junk.mcap", "-o", tmp_path / "out"), "not a rosbag2"),
        ((source, "-o", tmp_path / "out", "--rgb-topic", "/nope"), bags.TOPICS["rgb"]),
        ((source, "-o", tmp_path / "out", "--compare"), ".mp4"),
    ]:
        code, _, (line,) = amsod("bag", *arguments)
        assert (code, cause in line) == (1, True)
    assert {path: path.read_bytes() for path in source.iterdir()} == before


def test_it_needs_no_ros_and_its_memory_is_flat_on_a_longer_bag(predictor, tmp_path):
    peaks = []
    for frames in (40, 400):
        source = bags.record(tmp_path / f"in{frames}", frames)
        command = [sys.executable, "-c", WITHOUT_ROS, "bag", source, "-o", tmp_path / f"out{frames}"]
        peaks.append(int(subprocess.check_output(command, text=True).split()[-1]))
    assert peaks[1] < peaks[0] * 1.04
