import errno
import json
import shutil
from dataclasses import asdict

import numpy as np
import pytest

from msn_core import Predictor
from msn_core.runtime.graphs import cache, export
from support import scenes

PICTURES = {name: scenes.picture(name, scenes.disc()) for name in ("rgb", "depth")}


@pytest.fixture
def sound(predictor, tmp_path, monkeypatch):
    """`fast`'s graphs, after which the cache is an empty folder."""
    folder = cache.exported_graphs(predictor.checkpoint)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return folder


def test_a_running_model_needs_no_export_after_its_cache_is_deleted(predictor, sound, tmp_path, monkeypatch):
    shutil.copytree(sound, tmp_path / "amsod" / sound.name)
    running = Predictor("fast", "cpu")
    shutil.rmtree(tmp_path / "amsod")
    monkeypatch.setattr(cache, "_export", lambda *_: pytest.fail("it exported again"))
    assert np.array_equal(running(**PICTURES), predictor(**PICTURES))


def test_a_full_cache_disk_is_named_and_the_model_still_runs(predictor, sound, tmp_path, monkeypatch, caplog):
    def write(model, config, folder):
        if tmp_path in folder.parents:
            raise OSError(errno.ENOSPC, "No space left on device")
        shutil.copytree(sound, folder)

    monkeypatch.setattr(cache, "_export", write)
    assert np.array_equal(Predictor("fast", "cpu")(**PICTURES), predictor(**PICTURES))
    assert "No space left on device" in caplog.text


@pytest.mark.parametrize(("ending", "cause"), [("onnx", "No space left on device"), ("bin", "the disk may be full")])
def test_the_exporter_tells_a_full_disk_from_a_bad_model(predictor, tmp_path, capsys, ending, cause):
    (tmp_path / f"encode-rgb.{ending}").symlink_to("/dev/full")
    with pytest.raises(SystemExit) as stopped:
        export.main(str(predictor.checkpoint.path), json.dumps(asdict(predictor.checkpoint.config)), tmp_path)
    assert (stopped.value.code, capsys.readouterr().err) == (cache.CANNOT_WRITE, f"{cause}\n")
