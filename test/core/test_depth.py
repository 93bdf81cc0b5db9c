import cv2
import numpy as np
import pytest

from msn_core.sensors.depth import densify, prepare_depth
from support import scenes

SIZE = (640, 480)
INSIDE = scenes.disc(SIZE)
DEPTH = scenes.picture("depth", INSIDE)
# The object stands on a floor that runs from the bottom of the picture to a wall.
FLOOR = np.minimum(DEPTH, 1e6 / np.maximum(np.arange(480)[:, None] + 80, 1)).astype(np.uint16)


def grey(depth):
    return prepare_depth(depth, 160).pixels[..., 0].astype(int)


@pytest.mark.parametrize("scene", [DEPTH, FLOOR], ids=["floating", "on a floor"])
@pytest.mark.parametrize("beyond", [0, 65535, np.inf, np.nan])
def test_an_object_is_found_against_a_background_that_is_out_of_range(predictor, scene, beyond):
    depth = np.where(scene > 2500, beyond, scene if isinstance(beyond, int) else scene / 1000)
    assert (
        scenes.iou(predictor(depth=depth.astype(np.uint16 if isinstance(beyond, int) else np.float32)), INSIDE) > 0.85
    )


def test_infinities_are_measurements_of_far_and_near():
    depth = (FLOOR / 1000).astype(np.float32)
    depth[300:400, 20:120], depth[300:400, 520:620] = np.inf, -np.inf
    pixels, coverage = prepare_depth(depth, 160)
    assert coverage is None
    assert pixels[116, 17, 0] < pixels[10, 10, 0]
    assert pixels[116, 142, 0] == 255


def test_the_margin_around_a_narrower_camera_is_unseen_and_not_far():
    depth = np.zeros_like(DEPTH)
    depth[60:-60, 80:-80] = DEPTH[60:-60, 80:-80]
    assert np.abs(grey(depth) - grey(DEPTH)).mean() < 2
    assert prepare_depth(depth, 160).coverage[5, 5] == 0


@pytest.mark.parametrize(
    "kept",
    [
        np.s_[::2, ::2],
        np.s_[1::2, 1::2],
        np.s_[3::5, 1::5],
        np.s_[7::15, ::3],
        np.random.default_rng(0).random((480, 640)) < 0.01,
    ],
    ids=["even", "odd", "one in 25", "lidar", "scattered"],
)
def test_sparse_depth_is_used(predictor, kept):
    depth = np.zeros_like(DEPTH)
    depth[kept] = DEPTH[kept]
    assert prepare_depth(depth, 160).coverage is None
    assert np.median(densify(depth)[INSIDE]) == pytest.approx(1.5, abs=0.01)
    assert scenes.iou(predictor(depth=depth), INSIDE) > 0.85


def test_dense_depth_keeps_its_holes():
    holed = scenes.with_holes(DEPTH)
    assert densify(holed) is holed


@pytest.mark.parametrize("scene", [DEPTH, FLOOR], ids=["floating", "on a floor"])
def test_eight_bit_depth_reads_the_same_in_either_polarity(scene):
    near_dark = cv2.normalize(scene, None, 0, 255, cv2.NORM_MINMAX).astype(np.uint8)
    assert np.abs(grey(near_dark) - grey(255 - near_dark)).max() <= 1
    assert grey(near_dark)[80, 80] > grey(near_dark)[5, 5] + 150


def test_a_small_object_before_a_wall_keeps_its_contrast_beside_a_very_near_blob():
    depth = scenes.picture("depth", scenes.disc(SIZE, radius=0.1))
    for picture in (depth, np.where(scenes.disc(SIZE, (0.12, 0.2), 0.08), 150, depth).astype(np.uint16)):
        assert grey(picture)[80, 80] - grey(picture)[150, 150] > 200


@pytest.mark.parametrize("radius", [0.03, 0.08, 0.14])
def test_a_blob_very_near_the_camera_does_not_flatten_the_scene(radius):
    blob = scenes.disc(SIZE, (0.12, 0.2), radius)
    levels, clean = grey(np.where(blob, 150, FLOOR).astype(np.uint16)), grey(FLOOR)
    assert levels[32, 19] == 255
    assert np.abs(levels - clean)[:, 45:].max() < 8
