"""Calibrations, depth and clocks that are wrong, from messages to findings."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from amsod_ros.conditions import Condition
from amsod_ros.config.settings import is_rectified, make_settings
from amsod_ros.inputs.camera_info import decode_lens
from amsod_ros.inputs.decode import for_camera
from amsod_ros.inputs.findings import Link, camera_report, positions_finding
from amsod_ros.inputs.intake import Intake
from inputs.test_jobs import SIZE, finding, message, play
from support import scenes

K, P = [60, 0, 40, 0, 60, 30, 0, 0, 1], [50, 0, 40, 0, 0, 50, 30, 0, 0, 0, 1, 0]
STILL = {name: scenes.picture(name, scenes.disc(SIZE)) for name in ("rgb", "depth", "thermal")}


def info(k=K, window=(0, 0, 0, 0), binning=(0, 0)):
    roi = SimpleNamespace(**dict(zip(("x_offset", "y_offset", "width", "height"), window, strict=True)))
    fields = {"distortion_model": "plumb_bob", "d": [0.1, 0, 0, 0, 0], "binning_x": binning[0], "binning_y": binning[1]}
    return SimpleNamespace(width=80, height=60, k=k, p=P, roi=roi, **fields)


def moving(name):
    return lambda number: scenes.picture(name, scenes.disc(SIZE, (0.3 + number % 20 / 50, 0.5)), number)


def test_p_is_used_where_k_is_zero():
    lens = decode_lens(info([0] * 9), "/camera/image_raw")
    assert (lens.fx, lens.cx, lens.distortion) == (50, 40, ())


def test_a_region_of_interest_and_uneven_binning_shape_the_lens():
    lens = decode_lens(info(window=(50, 0, 30, 60), binning=(1, 2)), "/camera/image_raw")
    assert (lens.width, lens.height, lens.fx, lens.fy, lens.cx, lens.cropped) == (30, 30, 60, 30, -10, True)


def test_only_a_whole_word_makes_a_topic_rectified():
    assert all(map(is_rectified, ["/a/image_rect_raw", "zed/color/rect/image/compressed", "imageRectified"]))
    assert not any(map(is_rectified, ["/a/nuc_corrected", "/direct/image", "/rectangle/image", "/rect/a/image_raw"]))


@pytest.mark.parametrize("from_file", [False, True])
@pytest.mark.parametrize(
    ("topic", "remapped", "focal"), [("image_rect", None, 50), ("a", "/image_rect", 50), ("image_rect", "/raw", 60)]
)
def test_a_rectified_topic_is_not_undistorted_again(tmp_path, from_file, topic, remapped, focal):
    (tmp_path / "lens.yaml").write_text(
        f"{{image_width: 80, image_height: 60, camera_matrix: {{data: {K}}}, projection_matrix: {{data: {P}}}, "
        "distortion_coefficients: {data: [0.1, 0, 0, 0, 0]}}"
    )
    intake = Intake(make_settings({"rgb.topic": topic, "rgb.info_file": str(tmp_path / "lens.yaml") * from_file}))
    intake.resolved = {topic: remapped or topic}
    if not from_file:
        intake.add_info("rgb", info())
    lens = list(play(intake, 0.2, rgb=None))[-1].calibration["rgb"].lens
    assert (lens.fx, bool(lens.distortion)) == (focal, focal == 60)


@pytest.mark.parametrize(("index", "value", "cause"), [(0, 1e-4, "focal"), (2, 900, "centre"), (4, np.nan, "finite")])
def test_a_matrix_that_cannot_be_is_named(index, value, cause):
    intake = Intake(make_settings({}))
    intake.add_info("rgb", info([*K[:index], value, *K[index + 1 :]]))
    assert len(list(play(intake, 2.2, rgb=None, depth=None))) > 60
    found = finding(intake, "rgb", 2.2)
    assert (found.condition, cause in found.sentence) == (Condition.BAD_INFO, True)
    assert positions_finding(intake).condition is Condition.NO_LENS


def test_depth_with_no_camera_info_says_why_there_are_no_positions():
    intake = Intake(make_settings({}))
    list(play(intake, 2.2, rgb=None, depth=None))
    assert "camera_info" in positions_finding(intake).sentence
    intake.add_info("depth", info())
    assert positions_finding(intake) is None


def test_jpeg_depth_is_never_metric_and_is_named():
    intake, jpeg = (
        Intake(make_settings({"depth.scale": 0.016})),
        cv2.imencode(".jpg", (STILL["depth"] >> 4).astype("u1"))[1],
    )
    for number in range(70):
        image = SimpleNamespace(format="jpeg", data=jpeg.tobytes(), header=message(STILL["depth"], number / 30).header)
        jobs = intake.add_image("depth", image, number / 30)
    assert jobs[0].reference.picture.dtype == np.uint8
    assert "JPEG" in positions_finding(intake).sentence


def test_infinities_survive_a_depth_scale():
    scaled = for_camera("depth", np.float32([[np.inf, -np.inf, 1200, 0]]), 0.001)
    assert scaled[0].tolist() == pytest.approx([np.inf, -np.inf, 1.2, 0])


@pytest.mark.parametrize(
    ("kept", "used"), [(np.s_[1::2, 1::2], True), (np.s_[7::30, 1::9], True), (np.s_[:20, :20], False)]
)
def test_sparse_depth_is_healthy_and_a_covered_camera_is_not(kept, used):
    depth = np.zeros((480, 640), np.uint16)
    depth[kept] = 1500
    *_, job = play(Intake(make_settings({})), 0.3, rgb=None, depth=lambda _: depth)
    assert ("depth" in job.frames) is used


@pytest.mark.parametrize(
    ("depth", "cameras"),
    [(moving("depth"), ["rgb", "depth", "thermal"]), (lambda n: STILL["depth"] * (n < 10), ["rgb", "thermal"])],
    ids=["changes", "goes blank"],
)
def test_a_still_noise_free_scene_is_kept_whatever_depth_does(depth, cameras):
    pictures = {"rgb": lambda _: STILL["rgb"], "depth": depth, "thermal": lambda _: STILL["thermal"]}
    assert list(list(play(Intake(make_settings({})), 1, **pictures))[-1].frames) == cameras


def test_two_cameras_that_freeze_in_turn_do_not_vouch_for_each_other():
    pictures = {"rgb": lambda _: STILL["rgb"], "thermal": lambda number: moving("thermal")(min(number, 12))}
    assert list(list(play(Intake(make_settings({})), 1, depth=moving("depth"), **pictures))[-1].frames) == ["depth"]


def test_a_frozen_lepton_is_frozen_though_its_telemetry_counts_on():
    heat, intake = scenes.picture("thermal", scenes.disc((160, 120))), Intake(make_settings({}))
    list(play(intake, 0.5, rgb=moving("rgb"), thermal=lambda n: np.vstack([heat, np.full((2, 160), n, np.uint16)])))
    assert finding(intake, "thermal", 0.5).condition is Condition.FROZEN


@pytest.mark.parametrize(("late", "fused"), [(0.6, True), (3, False)])
def test_late_depth_with_a_time_offset_is_fused_or_reported_as_not_in_use(late, fused):
    intake = Intake(make_settings({"depth.time_offset": 5.0}))
    *_, job = play(intake, 2.5, {"depth": -5 - late}, rgb=None, depth=None)
    found, values = camera_report(intake, "depth", Link("/depth", (), 2.5), 2.5)
    assert ("depth" in job.frames, values["in_use"]) == (fused, str(fused).lower())
    assert (found.condition is Condition.UNMATCHED) is not fused


def test_sixteen_bit_colour_is_judged_dark_as_eight_bits_are():
    intake = Intake(make_settings({}))
    for level, dark in ((3, True), (90, False)):
        list(play(intake, 0.1, rgb=lambda _, level=level: np.full(SIZE[::-1], level * 257, np.uint16)))
        assert intake.matcher.health["rgb"].dark is dark
