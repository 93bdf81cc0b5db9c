import json
import shutil
from contextlib import nullcontext

import numpy as np
import pytest

from msn_core import InputError
from msn_core.data.discover import AM_XD
from msn_core.data.manifest import read_manifest
from msn_core.data.sets import open_set
from msn_core.modalities import CAMERAS
from msn_core.sensors.files import read_picture, write_png

LAYOUTS = {
    "DUTS-TR": {"RGB": "DUTS-TR-Image", "GT": "DUTS-TR-Mask"},
    "DUTS-TE": {"RGB": "DUTS-TE-Image", "GT": "DUTS-TE-Mask"},
    "rgbd/NJU2K/test": {"RGB": "RGB_left", "D": "depth", "GT": "GT"},
    "rgbd/DUT-RGBD/train_data": {"RGB": "train_images", "D": "train_depth", "GT": "train_masks"},
    "rgbd/SIP": {"RGB": "RGB", "D": "depth", "GT": "GT"},
    "VT5000/Train": {"RGB": "RGB", "T": "T", "GT": "GT"},
    "VDT-2048 dataset/Test": {"RGB": "V", "D": "D", "T": "T", "GT": "GT"},
    "my kitchen": {"T": "thermal", "GT": "masks"},
}


@pytest.fixture
def downloads(drawn, tmp_path):
    for where, folders in LAYOUTS.items():
        for ours, theirs in folders.items():
            shutil.copytree(drawn / ours, tmp_path / "downloads" / where / theirs)
    return tmp_path / "downloads"


def counts(table):
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()[2:]]
    return {(name, split): (int(found), expected) for name, split, found, expected, *_ in rows}


def test_each_layout_is_found_counted_and_usable(amsod, downloads, tmp_path):
    code, out, _ = amsod("dataset", downloads, "-o", tmp_path / "sets")
    found = counts(out)
    assert code == 0
    assert sum(number for number, _ in found.values()) == 3 * len(LAYOUTS)
    assert (found["DUT-RGBD", "train"], found["VT821", "test"], found["my kitchen", "train"]) == (
        (3, "800"),
        (0, "821"),
        (3, ""),
    )
    code, out, _ = amsod("evaluate", tmp_path / "sets", "--sets", "VDT-2048", "--pooled")
    assert (code, "0.7653" in out) == (0, True)
    assert amsod("dataset", downloads, "-o", tmp_path / "sets").code == 0
    assert "already exists" in amsod("dataset", downloads, "-o", tmp_path / "sets", "--seed", 1).complaints[0]


def test_table_one_adds_up():
    assert [sum(counts[part] for counts in AM_XD.values()) for part in (1, 2)] == [11533, 13442]


def test_the_draw_from_duts_follows_the_seed(amsod, downloads, tmp_path, monkeypatch):
    monkeypatch.setitem(AM_XD, "DUTS", ("duts", 2, 3))
    draws = []
    for number, seed in enumerate((0, 0, 1)):
        amsod("dataset", downloads / "DUTS-TR", "-o", tmp_path / str(number), "--seed", seed)
        draws.append(list(json.loads((tmp_path / f"{number}/DUTS/train/manifest.json").read_text())["scenes"]))
    assert len(draws[0]) == 2
    assert draws[0] == draws[1] != draws[2]


@pytest.mark.parametrize("near", [30, 220])
def test_depth_of_either_polarity_reads_as_near_bright(amsod, downloads, tmp_path, near):
    for path in (downloads / "rgbd/SIP/depth").iterdir():
        write_png(path.with_stem(f"{path.stem}_Depth"), np.where(read_picture(path) < 2000, near, 125).astype(np.uint8))
        path.unlink()
    assert amsod("dataset", downloads / "rgbd/SIP", "-o", tmp_path / "sets").code == 0
    data = open_set(tmp_path / "sets/SIP/test", CAMERAS)
    depth = data.read("depth", data.scenes["scene1"])
    assert depth[60, 80] > depth[0, 0]


def test_what_is_missing_or_ambiguous_is_named_and_the_rest_is_kept(amsod, downloads, tmp_path):
    (downloads / "VT5000/Train/T/scene0.png").unlink()
    write_png(downloads / "VT5000/Train/GT/scene1.png", np.arange(12, dtype=np.uint8).reshape(3, 4))
    (downloads / "rgbd/NJU2K/test").rename(downloads / "rgbd/NLPR")
    code, out, (unsplit, unpaired, ambiguous) = amsod("dataset", downloads, "-o", tmp_path / "sets")
    assert (code, counts(out)["VT5000", "train"][0]) == (1, 1)
    assert "looks like NLPR" in unsplit
    assert "scene0.png has no partner" in unpaired
    assert "scene1.png is ambiguous" in ambiguous


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ('"format": "1", "depth_near": " Dark "', None),
        ('"format": 1, "depth_near": "black"', "depth_near must be dark or bright, not 'black'"),
        ('"format": 1', "has no 'depth_near'"),
        ('"format": null, "depth_near": "dark"', "format must be 1"),
        ('"format": 2', "newer amsod"),
        ('"format": 1, "depth_near": "dark",', "not valid JSON .* line 1"),
    ],
)
def test_a_manifest_as_people_edit_it(tmp_path, fields, cause):
    (tmp_path / "manifest.json").write_text(f'{{{fields}, "scenes": {{"a": {{"depth": "a.png", "mask": "b.png"}}}}}}')
    with pytest.raises(InputError, match=cause) if cause else nullcontext():
        assert read_manifest(tmp_path)[1]
