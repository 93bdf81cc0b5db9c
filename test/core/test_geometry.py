"""A calibration or a depth unit that cannot be true never yields a position."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from msn_core import InputError, Lens, Placement
from msn_core.data.sets import open_set
from msn_core.sensors.judge import USUAL_SIZES, judge_lens, judge_unit
from msn_core.sensors.rig import Rig
from support import scenes

LENS, CENTRE = scenes.lens(69), (0.3, -0.1, 1.5)
INSIDE = scenes.box(LENS, CENTRE)
RGB, DEPTH = (scenes.picture(name, INSIDE) for name in ("rgb", "depth"))
CORNERS = np.array([[0.1, 0.1], [0.9, 0.8]])
sizes, views, off_centre = st.sampled_from(USUAL_SIZES), st.floats(5, 150), st.floats(-0.08, 0.08)


def position(predictor, depth=DEPTH, lens=LENS):
    result = predictor.stream({"rgb": Placement(lens)})(rgb=RGB, depth=depth)
    assert scenes.iou(result.saliency, INSIDE) > 0.8
    return result.objects[0].position


@given(sizes, views, off_centre, off_centre, st.sampled_from([0.25, 0.5, 1, 2]))
def test_a_real_lens_is_kept_at_any_resolution_of_its_shape(size, degrees, across, down, scale):
    lens = replace(scenes.lens(degrees, size), cx=size[0] * (0.5 + across), cy=size[1] * (0.5 + down))
    assert judge_lens(lens, (round(size[0] * scale), round(size[1] * scale))) == (lens, "")


@given(sizes, sizes, views, st.booleans())
def test_a_matrix_for_another_resolution_gives_the_true_rays_or_none(meant, size, degrees, says_so):
    true = scenes.lens(degrees, meant)
    if says_so or max(abs(np.divide(meant, size) - 1)) > 0.21:  # Less cannot be told from a lens that is off centre.
        lens, cause = judge_lens(true if says_so else replace(true, width=size[0], height=size[1]), size)
        assert bool(lens) == (meant[0] * size[1] == pytest.approx(meant[1] * size[0], rel=0.02)) != bool(cause)
        assert not lens or lens.rays(CORNERS) == pytest.approx(true.rays(CORNERS), rel=0.03)


@given(st.lists(st.floats(), min_size=4, max_size=4), st.lists(st.floats(-1e9, 1e9), min_size=5, max_size=5))
def test_any_numbers_give_a_lens_that_looks_ahead_or_a_cause(matrix, distortion):
    for index, name in enumerate(("fx", "fy", "cx", "cy")):
        try:
            lens = replace(LENS, distortion=distortion if index % 2 else (), **{name: matrix[index]})
        except InputError:
            continue
        lens, cause = judge_lens(lens, scenes.SIZE)
        assert np.abs(lens.rays(np.array([[0.5, 0.5]]))).max() < 5 if lens else cause


@given(st.floats(0.1, 60), st.floats(1, 50), st.sampled_from([1, 1000]), st.booleans(), st.floats(0, 0.99))
def test_float_depth_gives_the_true_distance_or_none(nearest, spread, unit, whole, holes):
    metres = np.linspace(nearest, min(nearest * spread, 65), 4800, dtype=np.float32).reshape(60, 80)
    depth = (metres * 1000).round() / (1000 / unit) if whole else metres * unit
    found, cause = judge_unit(scenes.with_holes(depth, holes, np.nan))
    assert found == 1 / unit or (unit == 1000 and found is None and cause)


def test_float_millimetres_give_the_true_position(predictor):
    assert position(predictor, DEPTH.astype(np.float32)) == pytest.approx(CENTRE, abs=0.03)


@pytest.mark.parametrize(
    "depth", [DEPTH * 1.0001, DEPTH // 1000, DEPTH / 1e6], ids=["fine millimetres", "whole metres", "scaled twice"]
)
def test_a_unit_in_doubt_gives_the_mask_and_no_position(predictor, depth):
    assert position(predictor, depth) is None


@pytest.mark.parametrize(
    "widen", [lambda grey: grey * 257, lambda grey: grey << 8, lambda grey: grey + 255 - grey.max()]
)
def test_depth_that_was_widened_again_after_a_jpeg_is_not_metric(widen):
    grey = cv2.imdecode(cv2.imencode(".jpg", (DEPTH >> 4).astype(np.uint8))[1], cv2.IMREAD_UNCHANGED)
    assert "JPEG" in judge_unit(widen(grey.astype(np.uint16))).cause


def test_a_far_plane_and_a_stated_unit_leave_metres_alone():
    assert judge_unit(np.where(scenes.disc(radius=0.06), 2, 1000).astype(np.float32)).metres == 1
    aerial = Rig({"depth": (DEPTH // 5).astype(np.float32)}, {"depth": Placement(in_metres=True)})
    assert aerial.depth(64).max() == pytest.approx(600, abs=3)


@pytest.mark.parametrize(
    "wrong",
    [
        {"fx": 1e-3, "fy": 1e-3},
        {"cx": 4000},
        {"cx": 0, "cy": 0},
        {"height": 180, "cy": 90},
        {"distortion": (-90, 0, 0, 0)},
    ],
    ids=str,
)
def test_a_lens_that_cannot_be_gives_the_mask_and_no_position(predictor, wrong):
    assert position(predictor, lens=replace(LENS, **wrong)) is None


def test_a_matrix_for_twice_the_resolution_is_scaled(predictor):
    lens = replace(scenes.lens(69, (640, 480)), width=320, height=240)
    assert position(predictor, lens=lens) == pytest.approx(CENTRE, abs=0.03)


def test_the_centre_of_a_crop_may_lie_to_one_side():
    for lens in (replace(LENS, cx=90), replace(LENS, cx=-200, cropped=True)):
        assert judge_lens(lens, scenes.SIZE).lens == lens


def test_orbbecs_eight_fisheye_coefficients_are_numbers_0_1_4_and_5():
    assert replace(LENS, distortion=(1, 2, 0, 0, 3, 4, 0, 0), model="equidistant").distortion == (1, 2, 3, 4)


FILE = "image_width: 320\nimage_height: 240\ncamera_matrix:\n  rows: 3\n  data: [230, 0, 160, 0, 231, 120, 0, 0, 1]\n"


@pytest.mark.parametrize(
    "text",
    [
        "%YAML:1.0\n---\n" + FILE.replace("matrix:", "matrix: !!opencv-matrix"),
        FILE.replace("  ", "\t").replace(": 3\n", ":\t3\n"),
        FILE.replace(" ", "\xa0"),
        "\ufeff" + FILE.replace("\n", "\r\n"),
    ],
    ids=["OpenCV", "tabs", "no-break spaces", "Windows"],
)
def test_a_calibration_file_is_read_as_people_save_it(tmp_path, text):
    (tmp_path / "lens.yaml").write_bytes(text.encode())
    assert Lens.from_file(tmp_path / "lens.yaml") == Lens(320, 240, 230, 231, 160, 120)


def test_a_broken_calibration_file_names_its_line(tmp_path):
    (tmp_path / "lens.yaml").write_text(FILE.replace("240", "240: 1"))
    with pytest.raises(InputError, match="line 2"):
        Lens.from_file(tmp_path / "lens.yaml")


WIDE = scenes.lens(87)
APART = {"rgb": Placement(LENS), "depth": Placement(WIDE, (-0.05, 0, 0, 0, 0, 0))}
FROM_APART = scenes.picture("depth", scenes.box(WIDE, CENTRE, camera_at=(-0.05, 0, 0)))


@pytest.mark.parametrize("kept", [np.s_[1::2, 1::2], np.s_[3::8, ::3]], ids=["one in four", "lidar"])
def test_sparse_depth_is_registered_and_places_the_object(predictor, kept):
    depth = np.zeros_like(FROM_APART)
    depth[kept] = FROM_APART[kept]
    result = predictor.stream(APART)(rgb=RGB, depth=depth)
    assert result.objects[0].position == pytest.approx(CENTRE, abs=0.05)
    assert scenes.iou(result.rig.view("depth", 160).pixels[..., 0], INSIDE) > 0.7


def test_infinities_keep_their_meaning_through_registration():
    depth = np.where(FROM_APART < 2000, 1.5, np.inf).astype(np.float32)
    depth[140:190, 50:120] = -np.inf
    rig = Rig({"rgb": RGB, "depth": depth}, APART)
    pixels, coverage = rig.view("depth", 160)
    assert (pixels[10, 80, 0] < 40, pixels[115, 15, 0], coverage is None or coverage[10, 80] == 1) == (True, 255, True)
    assert set(np.unique(rig.depth(160))) == {0, 1.5}


@pytest.mark.parametrize("known_by", ["lens", "pictures"])
@pytest.mark.parametrize("size", [(320, 240), (640, 480)])
def test_a_homography_lines_up_before_the_colour_camera_has_been_seen(known_by, size):
    calibration = {"thermal": Placement(homography=(2, 0, 250, 0, 2, 60, 0, 0, 1))}
    calibration |= {"rgb": Placement(scenes.lens(69, (640, 480)))} if known_by == "lens" else {}
    inside = scenes.disc(size, (409.5 / 640, 179.5 / 480), 0.1)
    heat = scenes.picture("thermal", scenes.disc((160, 120)))
    rig = Rig({"depth": scenes.picture("depth", inside), "thermal": heat}, calibration)
    assert scenes.iou(rig.view("thermal", 160).pixels[..., 0], inside) > 0.85


@pytest.mark.parametrize(("name", "degrees"), [("depth", 87), ("thermal", 95), ("thermal", 50)])
def test_a_camera_of_another_width_that_nothing_registers_is_never_worse_than_none(predictor, name, degrees):
    other = scenes.picture(name, scenes.box(scenes.lens(degrees), CENTRE))
    assert np.array_equal(predictor(rgb=RGB, **{name: other}), predictor(rgb=RGB))
    result = predictor.stream({"rgb": Placement(LENS)})(rgb=RGB, **{name: other})
    assert (result.cameras, result.objects[0].position) == (("rgb",), None)


def test_most_real_street_scenes_tell_a_wider_thermal_camera_from_one_that_lines_up(data):
    def left_out(rgb, thermal):
        rig = Rig({"rgb": np.ascontiguousarray(rgb), "thermal": thermal}, {})
        return "thermal" not in rig.lined_up({name: rig.view(name, 224) for name in rig.pictures})

    streets = open_set(data / "MSRS/test", ("rgb", "thermal"))
    pairs = [(streets.read("rgb", files), streets.read("thermal", files)) for files in streets.spread(20)]
    assert not any(left_out(*pair) for pair in pairs)
    assert np.mean([left_out(rgb[80:-80, 107:-107], thermal) for rgb, thermal in pairs]) > 0.5


@pytest.mark.parametrize("shape", [(12, 1, 3), (1, 12, 3), (30, 1, 3), (1, 30, 3)])
def test_a_colour_camera_that_sends_stripes_does_not_put_out_a_sound_one(predictor, shape):
    bars = np.random.default_rng(0).integers(0, 255, shape, np.uint8)
    stripes = cv2.resize(bars, scenes.SIZE, interpolation=cv2.INTER_NEAREST)
    assert predictor.stream()(rgb=stripes, depth=DEPTH).cameras == ("rgb", "depth")


def test_cameras_that_each_see_another_object_are_both_used(predictor):
    for here, there in np.random.default_rng(1).uniform(0.25, 0.75, (30, 2, 2)):
        rgb = scenes.picture("rgb", scenes.disc(scenes.SIZE, here))
        thermal = scenes.picture("thermal", scenes.disc(scenes.SIZE, there))
        assert predictor.stream()(rgb=rgb, thermal=thermal).cameras == ("rgb", "thermal")


def test_a_camera_that_lines_up_or_alone_sees_anything_is_used(predictor):
    stream, wide = predictor.stream({"depth": Placement(apart=True)}), scenes.picture("depth", scenes.box(WIDE))
    assert stream(rgb=RGB, depth=DEPTH).cameras == ("rgb", "depth")
    assert stream(rgb=RGB * 0, depth=wide).cameras == ("rgb", "depth")
