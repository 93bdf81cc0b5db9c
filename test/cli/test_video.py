import json
import struct

import cv2
import numpy as np
import pytest

from amsod_tools.writers import VideoWriter
from msn_core.sensors.files import read_picture
from support import scenes


def disc_at(seconds):
    return scenes.disc(centre=(0.3 + 0.4 * seconds, 0.4))


def film(path, picture_at, rate=20):
    """One second of video."""
    video = cv2.VideoWriter(
        path, cv2.VideoWriter.fourcc(*{".mp4": "mp4v", ".avi": "MJPG"}[path.suffix]), rate, (320, 240)
    )
    for number in range(rate):
        video.write(np.ascontiguousarray(picture_at(number / rate)[..., ::-1]))
    video.release()
    return path


def frames_of(path):
    video = cv2.VideoCapture(path)
    return [video.retrieve()[1] for _ in iter(video.grab, False)]


@pytest.fixture
def clip(tmp_path):
    return film(tmp_path / "clip.mp4", lambda seconds: scenes.picture("rgb", disc_at(seconds)))


def test_a_video_gives_masks_an_overlay_video_or_objects_with_one_id(amsod, clip, tmp_path):
    for output in ("masks", "masks", "overlay.mp4", "objects.jsonl"):
        assert amsod("predict", "--rgb", clip, "-o", tmp_path / output).code == 0
    assert len(list((tmp_path / "masks").iterdir())) == len(frames_of(tmp_path / "overlay.mp4")) == 20
    assert scenes.iou(read_picture(tmp_path / "masks/000015.png"), disc_at(0.75)) > 0.85
    records = list(map(json.loads, (tmp_path / "objects.jsonl").read_text().splitlines()))
    assert [record["stamp"] for record in records] == pytest.approx(np.arange(20) / 20)
    assert {tuple(found["id"] for found in record["objects"]) for record in records} == {(1,)}


def test_a_second_video_at_another_rate_is_paired_by_time(amsod, tmp_path):
    dark = film(tmp_path / "dark.mp4", lambda _: np.zeros((240, 320, 3), np.uint8))
    warm = film(tmp_path / "warm.mp4", lambda t: np.dstack([disc_at(t).astype(np.uint8) * 150 + 50] * 3), rate=10)
    assert amsod("predict", "--rgb", dark, "--thermal", warm, "-o", tmp_path / "masks").code == 0
    assert scenes.iou(read_picture(tmp_path / "masks/000016.png"), disc_at(0.8)) > 0.8


def test_a_phones_rotation_tag_is_obeyed(amsod, clip, tmp_path):
    content = clip.read_bytes()
    matrix = content.index(b"tkhd") + 44
    quarter_turn = struct.pack(">9i", 0, 1 << 16, 0, -1 << 16, 0, 0, 0, 0, 1 << 30)
    clip.write_bytes(content[:matrix] + quarter_turn + content[matrix + 36 :])
    assert amsod("predict", "--rgb", clip, "-o", tmp_path / "masks").code == 0
    mask = read_picture(tmp_path / "masks/000000.png")
    assert (mask.shape, scenes.iou(mask, np.rot90(disc_at(0), -1)) > 0.85) == ((320, 240), True)


def test_frames_at_a_varying_rate_play_at_their_own_times(tmp_path):
    writer = VideoWriter(tmp_path / "out.avi", rate=20)
    for seconds in (*np.arange(0, 1, 1 / 30), *np.arange(1, 2.01, 1 / 10)):
        writer.add(np.full((31, 41, 3), round(100 * seconds), np.uint8), seconds)
    writer.close()
    shown = np.array([frame.mean() / 100 for frame in frames_of(tmp_path / "out.avi")])
    assert len(shown) == pytest.approx(41, abs=1)
    assert shown == pytest.approx(np.arange(len(shown)) / 20, abs=0.12)


def test_a_cut_video_gives_what_can_be_read_and_one_line(amsod, tmp_path):
    cut = film(tmp_path / "cut.avi", lambda seconds: scenes.picture("rgb", disc_at(seconds)))
    cut.write_bytes(cut.read_bytes()[: cut.stat().st_size * 2 // 3])
    code, _, (line,) = amsod("predict", "--rgb", cut, "-o", tmp_path / "objects.jsonl")
    assert (code, "cut.avi is cut short" in line) == (1, True)
    assert 8 < len((tmp_path / "objects.jsonl").read_text().splitlines()) < 16


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--rgb clip.mp4 -o clip.mp4", "already exists"),
        ("--rgb clip.mp4 -o mask.png", "name a folder, a .mp4"),
        ("--rgb clip.mp4 --depth notes.png -o out", "not a mix"),
        ("--rgb notes.mp4 -o out", "not a video"),
        ("--rgb notes.png -o out.mp4", "needs a video"),
    ],
)
def test_what_cannot_be_done_is_named_and_nothing_is_touched(amsod, clip, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    for name in ("notes.png", "notes.mp4"):
        (tmp_path / name).write_text("notes")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    code, _, (line,) = amsod("predict", *arguments.split())
    assert (code, cause in line) == (1, True)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
