import numpy as np
import pytest

from msn_core.sensors.files import read_picture, write_png
from support import scenes


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_folders_give_the_predictors_masks_and_overlays(amsod, drawn, tmp_path, predictor):
    assert (
        amsod("predict", "--rgb", drawn / "RGB", "--thermal", drawn / "T", "--overlay", "-o", tmp_path / "out").code
        == 0
    )
    assert names(tmp_path / "out") == sorted(f"scene{n}{end}.png" for n in range(3) for end in ("", "_overlay"))
    expected = predictor(rgb=read_picture(drawn / "RGB/scene1.png"), thermal=read_picture(drawn / "T/scene1.png"))
    assert np.abs(read_picture(tmp_path / "out/scene1.png") - 255 * expected).max() < 1.5
    assert read_picture(tmp_path / "out/scene1_overlay.png").shape == (240, 320, 3)


def test_one_scene_may_go_to_a_named_file(amsod, drawn, tmp_path):
    assert amsod("predict", "--depth", drawn / "D/scene1.png", "-o", tmp_path / "mask.png").code == 0
    assert scenes.iou(read_picture(tmp_path / "mask.png"), scenes.disc()) > 0.85


def test_untidy_names_pair_and_stray_files_are_ignored(amsod, drawn, tmp_path):
    (drawn / "D/scene0.png").rename(drawn / "D/Scene0_depth.PNG")
    for stray in ("Thumbs.db", "._scene1.png", "notes.txt"):
        (drawn / "D" / stray).write_text("x")
    assert amsod("predict", "--rgb", drawn / "RGB", "--depth", drawn / "D", "-o", tmp_path / "out").code == 0
    assert len(names(tmp_path / "out")) == 3


def test_the_good_files_are_written_beside_the_bad(amsod, drawn, tmp_path):
    (drawn / "RGB/scene0.png").write_bytes((drawn / "RGB/scene0.png").read_bytes()[:500])
    (drawn / "D/scene1.png").unlink()
    code, _, (unpaired, unreadable) = amsod(
        "predict", "--rgb", drawn / "RGB", "--depth", drawn / "D", "-o", tmp_path / "out"
    )
    assert code == 1
    assert "scene1.png has no partner" in unpaired
    assert "cannot read" in unreadable
    assert names(tmp_path / "out") == ["scene2.png"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "no picture was given"),
        (["--rgb", "{}/missing.png"], "does not exist"),
        (["--rgb", "{}"], "holds no pictures"),
        (["--rgb", "{}/RGB", "--depth", "{}/D/scene0.png"], "not a mix"),
        (["--depth", "{}/RGB/scene0.png"], "in colour"),
        (["--other", "lidar={}/D"], "unknown modality 'lidar'"),
        (["--lidar", "{}/D"], "--lidar"),
        (["--rgb", "{}/RGB", "--model", "best"], "no model 'best'"),
        (["--rgb", "{}/RGB", "-o", "{}/RGB"], "would overwrite the input"),
    ],
)
def test_bad_input_is_one_line(amsod, drawn, tmp_path, arguments, cause):
    code, _, (line,) = amsod("predict", "-o", tmp_path / "out", *(argument.format(drawn) for argument in arguments))
    assert code != 0
    assert cause in line


def test_a_parameter_file_registers_the_cameras(amsod, drawn, tmp_path):
    for name, focal in (("rgb", 100), ("thermal", 200)):
        (tmp_path / f"{name}.yaml").write_text(
            "image_width: 160\nimage_height: 120\n"
            f"camera_matrix: {{data: [{focal}, 0, 79.5, 0, {focal}, 59.5, 0, 0, 1]}}"
        )
    lines = "".join(f"    {name}.info_file: {tmp_path / name}.yaml\n" for name in ("rgb", "thermal"))
    (tmp_path / "params.yaml").write_text(f"/**:\n  ros__parameters:\n{lines}")
    write_png(tmp_path / "dark.png", np.zeros((120, 160, 3), np.uint8))
    write_png(tmp_path / "heat.png", scenes.picture("thermal", scenes.disc((160, 120), radius=0.3)))
    arguments = [
        "--rgb",
        tmp_path / "dark.png",
        "--thermal",
        tmp_path / "heat.png",
        "--params-file",
        tmp_path / "params.yaml",
    ]
    assert amsod("predict", *arguments, "-o", tmp_path / "mask.png").code == 0
    assert scenes.iou(read_picture(tmp_path / "mask.png"), scenes.disc(radius=0.15)) > 0.75


def test_export_checks_its_graph(amsod, tmp_path):
    import onnx

    code, out, _ = amsod("export", "--modalities", "thermal,rgb", "-o", tmp_path / "model.onnx")
    assert (code, "differs from PyTorch by at most" in out) == (0, True)
    graph = onnx.load(tmp_path / "model.onnx").graph
    assert [port.name for port in graph.input] == ["rgb", "rgb_coverage", "thermal", "thermal_coverage"]
    assert "valid names" in amsod("export", "--modalities", "lidar", "-o", tmp_path / "other.onnx").complaints[0]
