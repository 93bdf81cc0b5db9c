import json
import shutil

import cv2
import numpy as np
import pytest
import yaml
from PIL import Image

from amsod_tools.overwriting import Outputs, deciding
from msn_core import InputError
from msn_core.model.checkpoint import Checkpoint
from msn_core.sensors.files import read_picture, write_png
from support import bags, scenes


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("output", ["D", "GT", "RGB/../GT", "link"])
def test_masks_never_replace_a_sets_pictures(amsod, drawn, output):
    (drawn / "link").symlink_to(drawn / "T")
    (drawn / "D/scene0.png").unlink()
    before = contents(drawn)
    code, _, (line,) = amsod("predict", "--rgb", drawn / "RGB", "-o", drawn / output)
    assert (code, "already exists" in line) == (1, True)
    assert contents(drawn) == before


def test_masks_do_not_join_labels_of_another_format(amsod, drawn):
    for path in list((drawn / "GT").iterdir()):
        path.rename(path.with_suffix(".bmp"))
    before = contents(drawn)
    assert amsod("predict", "--rgb", drawn / "RGB", "-o", drawn / "GT").code == 1
    assert contents(drawn) == before


def test_the_same_job_runs_again_however_it_is_spelt(amsod, drawn, tmp_path):
    out = tmp_path / "out"
    assert amsod("predict", "--rgb", drawn / "RGB/scene1.png", "-o", out).code == 0
    (tmp_path / "link").symlink_to(drawn)
    assert amsod("predict", "--rgb", tmp_path / "link/RGB", "--overlay", "--device", "cpu", "-o", out).code == 0
    before = contents(out)
    assert len(before) == 6
    assert amsod("predict", "--depth", drawn / "D", "-o", out).code == 1
    assert contents(out) == before


def test_a_job_names_its_model_as_the_loader_does(tmp_path, monkeypatch):
    def job(model):
        return deciding({"model": model})

    shipped = job("fast")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    shutil.copy(Checkpoint.open("fast").path, "fast")
    assert job("fast") == shipped != job(str(tmp_path / "fast"))
    assert job("~/fast@128") == job(f"{tmp_path}/fast@128") != job("~/fast")


def test_a_mask_that_was_corrected_is_kept(amsod, drawn, tmp_path):
    arguments = "predict", "--rgb", drawn / "RGB/scene1.png", "-o", tmp_path / "mask.png"
    amsod(*arguments)
    write_png(tmp_path / "mask.png", np.eye(4, dtype=np.uint8))
    assert amsod(*arguments).code == 1
    assert read_picture(tmp_path / "mask.png").shape == (4, 4)


def test_an_overlay_does_not_replace_another_scenes_mask(amsod, drawn, tmp_path):
    (drawn / "RGB/scene0.png").rename(drawn / "RGB/scene1_overlay.png")
    code, _, (line,) = amsod("predict", "--rgb", drawn / "RGB", "--overlay", "-o", tmp_path / "out")
    assert (code, "two scenes" in line, (tmp_path / "out").exists()) == (1, True, False)


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        (["export", "-o"], "mine.onnx"),
        (["evaluate", "{}", "--json"], "mine.json"),
        (["stress", "{}", "--json"], "mine.json"),
        (["bench", "--json"], "mine.json"),
        (["bench", "--plot"], "mine.png"),
        (["doctor", "-o"], "mine.yaml"),
        (["demo", "-o"], "mine.gif"),
    ],
)
def test_no_command_replaces_a_strangers_file(amsod, drawn, tmp_path, arguments, name):
    (tmp_path / "precious").write_text("mine " * 50)
    (tmp_path / name).symlink_to(tmp_path / "precious")
    code, _, (line,) = amsod(*(argument.format(drawn) for argument in arguments), tmp_path / name)
    assert (code, "already exists" in line, (tmp_path / name).read_text()) == (1, True, "mine " * 50)


@pytest.mark.parametrize(("name", "form"), [("out", "mcap"), ("out", "png"), ("out.jsonl", "mcap")])
def test_a_bag_is_run_again_only_as_the_same_job(amsod, tmp_path, name, form):
    output = tmp_path / "results" / name
    arguments = "bag", bags.record(tmp_path / "in", 2), "--format", form, "-o", output
    assert [amsod(*arguments).code for _ in range(2)] == [0, 0]
    before = contents(output.parent)
    assert amsod(*arguments, "--modalities", "rgb").code == 1
    assert contents(output.parent) == before
    (output / "notes.txt" if output.is_dir() else output).write_text("mine")
    assert "already exists" in amsod(*arguments).complaints[0]


def test_predict_turns_depth_with_a_photo_that_exif_turns(amsod, tmp_path):
    inside, exif = scenes.disc(centre=(0.25, 0.4)), Image.Exif()
    exif[274] = 6
    Image.new("RGB", scenes.SIZE).save(tmp_path / "photo.jpg", exif=exif)
    write_png(tmp_path / "depth.png", scenes.picture("depth", inside))
    amsod("predict", "--rgb", tmp_path / "photo.jpg", "--depth", tmp_path / "depth.png", "-o", tmp_path / "mask.png")
    assert scenes.iou(read_picture(tmp_path / "mask.png"), np.rot90(inside, -1)) > 0.7


def write_video(path):
    video = cv2.VideoWriter(
        str(path), cv2.VideoWriter.fourcc(*("mp4v" if path.suffix == ".mp4" else "MJPG")), 5, (32, 32)
    )
    for _ in range(3):
        video.write(np.zeros((32, 32, 3), np.uint8))
    video.release()


def count_frames(path):
    return sum(1 for _ in iter(cv2.VideoCapture(str(path)).grab, False))


def write_picture(path):
    Image.new("L", (3, 3)).save(path)


def picture_width(path):
    with Image.open(path) as picture:
        return np.array(picture).shape[1]


def write_three(path):
    path.write_text("3\n")


@pytest.mark.parametrize(
    ("name", "write", "read"),
    [
        *((name, write_picture, picture_width) for name in ("a.png", "a.gif", "a.jpg")),
        *((name, write_video, count_frames) for name in ("a.mp4", "a.avi")),
        *((name, write_three, lambda path: yaml.safe_load(path.read_text())) for name in ("a.yaml", "params")),
        ("a.json", write_three, lambda path: json.loads(path.read_text())),
        ("a.jsonl", write_three, lambda path: sum(map(json.loads, path.read_text().splitlines()))),
    ],
)
def test_sealed_files_read_as_before_and_belong_to_one_job(tmp_path, name, write, read):
    for _ in range(2):
        with Outputs("job").writing(tmp_path / name) as draft:
            write(draft)
    assert read(tmp_path / name) == 3
    assert list(tmp_path.iterdir()) == [tmp_path / name]
    with pytest.raises(InputError, match="already exists"):
        Outputs("another job").check(tmp_path / name)


def test_a_failed_write_leaves_the_last_result(tmp_path):
    def fill_the_disk():
        with Outputs("job").writing(tmp_path / "a.json") as draft:
            draft.write_text("[")
            raise OSError(28, "No space left on device")

    Outputs("job").write_text(tmp_path / "a.json", "1")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=r"a\.json: No space left"):
        fill_the_disk()
    assert contents(tmp_path) == before
