"""Bags with parts missing, and disks that fill."""

import resource
import subprocess
import sys

import pytest
import yaml
import zstandard
from rosbags.rosbag2 import CompressionFormat, CompressionMode, Reader, StoragePlugin, Writer

from amsod_tools.bags.reader import TYPES, Bag
from support import bags

PLUGINS = pytest.mark.parametrize("plugin", [StoragePlugin.MCAP, StoragePlugin.SQLITE3], ids=["mcap", "sqlite"])


def rewrite(source, target, plugin, part=slice(None), mode=None):
    writer = Writer(target, version=8, storage_plugin=plugin)
    if mode:
        writer.set_compression(mode, CompressionFormat.ZSTD)
    with Reader(source) as reader, writer:
        connections = {c.topic: writer.add_connection(c.topic, c.msgtype, typestore=TYPES) for c in reader.connections}
        for connection, nanoseconds, data in list(reader.messages())[part]:
            writer.write(connections[connection.topic], nanoseconds, data)
    return next(path for path in target.iterdir() if path.suffix != ".yaml")


def masks_in(path):
    return Bag(path).topics["/saliency/mask"][1]


@PLUGINS
@pytest.mark.parametrize("metadata", [True, False], ids=["with metadata", "recorder killed"])
def test_a_split_bags_missing_file_is_named_and_the_rest_is_kept(amsod, tmp_path, plugin, metadata):
    whole, split = bags.record(tmp_path / "whole", 18), tmp_path / "split"
    split.mkdir()
    parts = [rewrite(whole, tmp_path / f"split_{n}", plugin, slice(14 * n, 14 * n + 14)) for n in range(3)]
    for part in parts[::2]:
        part.rename(split / part.name)
    if metadata:
        about = yaml.safe_load((tmp_path / "split_0/metadata.yaml").read_text())
        about["rosbag2_bagfile_information"]["relative_file_paths"] = [part.name for part in parts]
        (split / "metadata.yaml").write_text(yaml.safe_dump(about))
    code, _, (line,) = amsod("bag", "--model", "fast", split, "-o", tmp_path / "out")
    assert (code, f"{parts[1].name} is missing" in line, masks_in(tmp_path / "out")) == (1, True, 12)


@PLUGINS
@pytest.mark.parametrize("mode", [CompressionMode.FILE, CompressionMode.MESSAGE], ids=["by file", "by message"])
@pytest.mark.parametrize("metadata", [True, False], ids=["with metadata", "recorder killed"])
def test_what_precedes_the_cut_in_a_zstd_bag_is_kept(amsod, tmp_path, plugin, mode, metadata):
    storage = rewrite(bags.record(tmp_path / "whole", 60), tmp_path / "in", plugin, mode=mode)
    assert zstandard.FRAME_HEADER in storage.read_bytes()
    storage.write_bytes(storage.read_bytes()[: storage.stat().st_size * 2 // 3])
    if not metadata:
        (tmp_path / "in/metadata.yaml").unlink()
    code, _, (line,) = amsod("bag", "--model", "fast", tmp_path / "in", "-o", tmp_path / "out", "--modalities", "rgb")
    assert (code, "what came before was kept" in line) == (1, True)
    assert 25 <= masks_in(tmp_path / "out") <= 41


@pytest.mark.parametrize(
    "output", [["out"], ["out", "--format", "sqlite"], ["out.mp4"], ["out.avi"], ["out.jsonl"]], ids=" ".join
)
def test_a_disk_that_fills_is_one_line(predictor, tmp_path, output):
    source = bags.record(tmp_path / "in", 60)
    arguments = "bag", source, "--model", "fast", "--modalities", "rgb", "-o", *output
    ran = subprocess.run(
        [sys.executable, "-m", "amsod_tools.cli", *arguments],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (14_000, 14_000)),
    )
    (line,) = ran.stderr.splitlines()
    assert (ran.returncode, line.startswith(f"amsod: cannot write {output[0]}")) == (1, True)
