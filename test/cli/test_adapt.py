import cv2
import numpy as np
import pytest

from amsod_tools.adapting import frames
from amsod_tools.rehearsal import recording
from msn_core import Predictor
from msn_core.training import feed
from support import bags, scenes


@pytest.fixture
def adapt(amsod, tmp_path, monkeypatch):
    """With `fast` for a teacher and no time, so that it takes two steps. Scoring needs no export."""
    monkeypatch.setattr("amsod_tools.cli.adapt.Predictor", lambda model, device: Predictor(model, device, eager=True))
    return lambda source, *options: amsod(
        "adapt", source, "-o", tmp_path / "run", "--teacher", "fast", "--minutes", 0, "--frames", 20, *options
    )


@pytest.fixture
def bag(tmp_path):
    shots = ((bags.TOPICS[name], n / 30, bags.scene(name, n)) for n in range(60) for name in ("rgb", "depth"))
    recording.record(tmp_path / "bag", shots)
    return tmp_path / "bag"


def numbers(folder):
    return sorted(int(path.stem) for path in folder.iterdir())


def test_a_bag_becomes_a_labelled_set_and_a_model_and_corrections_are_kept(adapt, bag, tmp_path):
    code, out, _ = adapt(bag)
    assert code == 0
    assert all(words in out for words in ("rgb,depth", "IoU after", "not accuracy", "model-labelled"))
    run = tmp_path / "run"
    train, held_out = (numbers(run / "frames" / split / "GT") for split in ("train", "test"))
    assert (len(train), len(held_out)) == (16, 4)
    assert not [n for n in train if held_out[0] < n < held_out[1] or held_out[2] < n < held_out[3]]
    repainted, deleted = sorted((run / "frames/train/GT").iterdir())[:2]
    depth = cv2.imread(str(run / "frames/train/D" / repainted.name), cv2.IMREAD_UNCHANGED)
    assert scenes.iou(cv2.imread(str(repainted), 0), np.abs(depth - 1500.0) < 20) > 0.85
    assert cv2.imread(str(run / "contact-sheet.png")).shape == (240, 1920, 3)
    first = (run / "model.safetensors").read_bytes()
    assert scenes.iou(Predictor(run / "model.safetensors", eager=True)(depth=depth), depth < 2000) > 0.8

    cv2.imwrite(str(repainted), np.zeros((120, 160, 3), np.uint8))
    deleted.unlink()
    assert "tuning on 15 frames" in adapt(bag).out
    assert (cv2.imread(str(repainted)).any(), deleted.exists()) == (False, False)
    assert (run / "model.safetensors").read_bytes() != first


def test_it_goes_on_after_being_stopped_while_labelling_and_while_tuning(adapt, bag, tmp_path, monkeypatch):
    calls = {"labels": 0, "steps": 0}

    def stopping(name, real, at):
        def wrapper(*arguments):
            calls[name] += 1
            if calls[name] == at:
                raise KeyboardInterrupt
            return real(*arguments)

        return wrapper

    monkeypatch.setattr(frames, "run_job", stopping("labels", frames.run_job, 8))
    monkeypatch.setattr(feed, "collate", stopping("steps", feed.collate, 2))
    monkeypatch.setattr("amsod_tools.adapting.tuning.SAVE_EVERY", 0)
    assert adapt(bag).code == 130
    assert "as many frames" in adapt(bag, "--frames", 30).complaints[0]
    assert [adapt(bag).code for _ in range(2)] == [130, 0]
    assert calls["labels"] == 21
    assert calls["steps"] == 4


def test_a_folder_that_holds_anything_else_is_left_alone(adapt, bag, tmp_path):
    (tmp_path / "run").mkdir()
    (tmp_path / "run/model.safetensors").write_text("mine")
    code, _, (line,) = adapt(bag)
    assert (code, "choose another output" in line) == (1, True)
    assert [path.read_text() for path in (tmp_path / "run").iterdir()] == ["mine"]


def test_too_few_frames_are_refused(adapt, drawn):
    code, _, (line,) = adapt(drawn)
    assert (code, "at least 20 frames" in line) == (1, True)


def test_a_camera_that_shows_another_view_is_not_learnt_from(adapt, bag, monkeypatch):
    monkeypatch.setattr("msn_core.sensors.overlap.Overlap.differs", lambda *_, **__: True)
    code, _, (line,) = adapt(bag)
    assert (code, "depth does not show the same view as rgb" in line) == (1, True)
