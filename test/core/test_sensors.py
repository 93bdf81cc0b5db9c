import math

import cv2
import numpy as np
import pytest

from msn_core import InputError, Lens, Placement
from msn_core.sensors.prepare import check_picture, is_featureless, prepare
from msn_core.sensors.rig import Rig
from support import scenes

DEPTH, HEAT = (scenes.picture(name, scenes.disc()) for name in ("depth", "thermal"))


def grey(modality, picture, side=128):
    return prepare(modality, check_picture(modality, picture), side).pixels[..., 0].astype(int)


@pytest.mark.parametrize(
    "depth",
    [
        DEPTH / 1000,
        DEPTH.astype(np.int32)[..., None],
        DEPTH.astype(">u2"),
        scenes.with_holes(DEPTH),
        scenes.with_holes(DEPTH, hole=65535),
        *(scenes.with_holes(DEPTH / 1000, hole=hole) for hole in (np.nan, np.inf, -np.inf)),
        np.where(scenes.disc(), 200, 90).astype(np.uint8),
    ],
)
def test_depth_reads_the_same_in_any_unit_and_with_holes(depth):
    assert np.abs(grey("depth", depth) - grey("depth", DEPTH)).mean() < 1.5
    assert prepare("depth", check_picture("depth", depth), 128).coverage is None


def test_a_large_hole_is_unseen_and_not_near():
    hole = scenes.disc(centre=(0.15, 0.2), radius=0.15)
    pixels, coverage = prepare("depth", DEPTH * ~hole, 128)
    assert coverage[25, 19] == 0
    assert coverage[64, 64] == 1
    assert pixels[25, 19, 0] < 40


def test_thermal_needs_no_units():
    for heat in (HEAT / 100 - 300, (HEAT.astype(int) - 30000).astype(np.int16), HEAT + 300):
        assert np.abs(grey("thermal", heat) - grey("thermal", HEAT)).max() <= 2


@pytest.mark.parametrize("palette", [cv2.COLORMAP_INFERNO, cv2.COLORMAP_HOT, cv2.COLORMAP_JET, cv2.COLORMAP_TURBO])
def test_a_palette_is_read_as_heat(palette):
    ramp = np.tile(np.arange(256, dtype=np.uint8), (64, 1))
    read = grey("thermal", cv2.applyColorMap(ramp, palette)[..., ::-1])
    assert np.corrcoef(read.ravel(), grey("thermal", ramp).ravel())[0, 1] > 0.98


def test_a_blank_wall_is_not_stretched_but_a_small_hot_spot_stands_out():
    wall = scenes.picture("thermal", np.zeros((120, 160), bool))
    assert grey("thermal", wall).std() < 8
    assert grey("depth", scenes.picture("depth", np.zeros((120, 160), bool))).std() < 8
    wall[60:63, 80:83] += 2000
    assert grey("thermal", wall).max() == 255
    assert grey("thermal", wall)[:40].std() < 8


@pytest.mark.parametrize("scale", [1 / 255, 4, 16, 257])
def test_colour_reads_the_same_in_floats_and_at_any_bit_depth(scale):
    rgb = scenes.picture("rgb", scenes.disc())
    other = rgb * scale if scale < 1 else rgb.astype(np.uint16) * scale
    assert np.abs(grey("rgb", other) - grey("rgb", rgb)).max() <= 2


COLOUR = scenes.lens(69)
PLACE = {"centre": (0.35, 0.1, 0.9), "extent": (0.2, 0.25)}


def error_in_pixels(rig, name, inside):
    seen = cv2.resize(rig.view(name, 160).pixels[..., 0], rig.size) > 128
    return np.abs(scenes.centre_of(seen * 1.0) - scenes.centre_of(inside * 1.0)).max()


def test_depth_corrects_the_parallax_of_cameras_set_apart():
    lenses = {"rgb": COLOUR, "depth": scenes.lens(87), "thermal": scenes.lens(57)}
    positions = {"rgb": (0, 0, 0), "depth": (-0.05, 0, 0), "thermal": (0.06, 0.03, 0)}
    pictures = {
        name: scenes.picture(name, scenes.box(lenses[name], camera_at=positions[name], **PLACE)) for name in lenses
    }
    pictures["depth"] = np.where(pictures["depth"] < 2000, 900, 3000).astype(np.uint16)
    rig = Rig(pictures, {name: Placement(lenses[name], (*positions[name], 0, 0, 0)) for name in lenses})
    truth = scenes.box(COLOUR, **PLACE)
    assert np.median(rig.depth(224)[cv2.resize(truth * 1.0, (224, 224)) == 1]) == pytest.approx(0.9, abs=0.01)
    for name in ("depth", "thermal"):
        seen = cv2.resize(rig.view(name, 160).pixels[..., 0], rig.size) > 128
        assert seen[truth].mean() > 0.93
        assert scenes.iou(seen * 1.0, truth) > 0.8
    assert rig.view("thermal", 160).coverage[80, 2] == 0


@pytest.mark.parametrize(
    ("model", "distortion"), [("plumb_bob", (-0.3, 0.1, 0.001, 0, 0)), ("equidistant", (0.05, 0, 0, 0))]
)
def test_distortion_and_rotation_are_undone(model, distortion):
    lens, pitch = Lens(320, 240, 260, 260, 160, 120, distortion, model), 0.12
    corners = np.array([(0.35 + dx, 0.1 + dy, 2.0) for dx, dy in ((-0.2, -0.2), (0.2, -0.2), (0.2, 0.2), (-0.2, 0.2))])
    project = cv2.fisheye.projectPoints if model == "equidistant" else cv2.projectPoints
    matrix = np.array([[260, 0, 160], [0, 260, 120], [0, 0, 1.0]])
    outline = project(corners[None], np.array([0, -pitch, 0]), np.zeros(3), matrix, np.array(distortion, float))[0]
    inside = cv2.fillConvexPoly(np.zeros((240, 320), np.uint8), outline.reshape(-1, 2).round().astype(np.int32), 1) > 0
    pictures = {"rgb": np.zeros((240, 320, 3), np.uint8), "thermal": scenes.picture("thermal", inside)}
    rig = Rig(pictures, {"rgb": Placement(COLOUR), "thermal": Placement(lens, (0, 0, 0, 0, pitch, 0))})
    assert error_in_pixels(rig, "thermal", scenes.box(COLOUR, (0.35, 0.1, 2), (0.4, 0.4))) < 1


def test_a_homography_holds_with_the_colour_camera_and_without():
    heat = scenes.picture("thermal", scenes.disc((160, 120)))
    calibration = {"thermal": Placement(homography=(2, 0, 250, 0, 2, 60, 0, 0, 1)), "rgb": Placement(size=(640, 480))}
    for name, size in (("rgb", (640, 480)), ("depth", (320, 240))):
        rig = Rig({name: scenes.picture(name, scenes.disc(size)), "thermal": heat}, calibration)
        assert error_in_pixels(rig, "thermal", scenes.disc(size, (409.5 / 640, 179.5 / 480), 0.1)) < 1.5


@pytest.mark.parametrize("options", [{"pose": (1, 2)}, {"pose": (math.nan,) * 6}, {"homography": (0,) * 9}])
def test_a_bad_placement_is_refused(options):
    with pytest.raises(InputError, match=next(iter(options))):
        Placement(**options)


@pytest.mark.parametrize("name", ["rgb", "depth", "thermal"])
def test_a_wall_is_featureless_but_not_with_a_small_object_on_it(name):
    for radius, expected in ((0, True), (0.02, False)):
        assert is_featureless(name, prepare(name, scenes.picture(name, scenes.disc(radius=radius)), 128)) is expected


@pytest.mark.parametrize("distortion", [(-0.3, 0.1, 0.002, -0.001, -0.01), (0.6, -2.7, 0, 0, 1.5, 0.5, -2.5, 1.4)])
def test_a_distorted_lens_projects_as_opencv_does(distortion):
    lens = Lens(1280, 720, 900, 905, 650, 350, distortion)
    points = np.random.default_rng(0).uniform((-0.7, -0.35, 1), (0.7, 0.35, 3), (40_000, 3)).astype(np.float32)
    matrix = np.array([[900.0, 0, 650], [0, 905, 350], [0, 0, 1]])
    expected = cv2.projectPoints(points, np.zeros(3), np.zeros(3), matrix, np.array(distortion))[0][:, 0]
    assert np.abs(lens.project(points) * (1280, 720) - 0.5 - expected).max() < 0.2


def test_further_cameras_are_prepared_and_registered_by_their_kind():
    lens, kinds = scenes.lens(87), {"rgb": "colour", "left": "depth", "rear": "thermal"}
    depth = scenes.picture("depth", scenes.box(lens, camera_at=(-0.05, 0, 0)))
    heat = np.pad(scenes.picture("thermal", scenes.disc((160, 120))), ((0, 2), (0, 0)))
    pictures = {"rgb": scenes.picture("rgb", scenes.box(COLOUR)), "depth": depth, "thermal": heat}
    calibration = {"rgb": Placement(COLOUR), "depth": Placement(lens, (-0.05, 0, 0, 0, 0, 0))}
    usual = Rig(pictures, calibration)
    renamed = Rig(*(dict(zip(kinds, part.values(), strict=False)) for part in (pictures, calibration)), kinds)
    assert np.array_equal(renamed.depth(64), usual.depth(64))
    for name, twin in zip(kinds, pictures, strict=True):
        assert np.array_equal(renamed.view(name, 64).pixels, usual.view(twin, 64).pixels)
