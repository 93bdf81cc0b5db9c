import cv2
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from msn_core.sensors.colour import white_of
from msn_core.sensors.files import read_mask, read_picture
from msn_core.sensors.limits import robust_limits
from msn_core.sensors.prepare import check_picture, prepare
from msn_core.sensors.telemetry import drop_telemetry
from support import scenes


def chance():
    """A new generator for each use, so that no test depends on which ran before it."""
    return np.random.default_rng(0)


def heat(size=(640, 480), radius=0.2):
    return scenes.picture("thermal", scenes.disc(size, radius=radius))


def levels(kind, picture):
    return prepare(kind, check_picture(kind, picture), 224).pixels.astype(int)


def spoilt(picture, where, value):
    picture = picture.copy()
    picture[where] = value
    return picture


def block(picture, share):
    side = round((share * picture.shape[0] * picture.shape[1]) ** 0.5)
    return np.s_[9 : 9 + side, 9 : 9 + side]


def border(picture, share):
    width = max(1, round(share * len(picture)))
    return np.pad(np.zeros(np.subtract(picture.shape[:2], 2 * width), bool), width, constant_values=True)


def specks(picture, count):
    return tuple(chance().integers(0, picture.shape[:2], (count, 2)).T)


DEFECTS = {
    "a patch at 16 bits' limit": lambda p: spoilt(p, block(p, 0.004), 65535),
    "a patch at 15 bits' limit": lambda p: spoilt(p, block(p, 0.015), 32767),
    "a dead patch": lambda p: spoilt(p, block(p, 0.03), 0),
    "a dead row": lambda p: spoilt(p, np.s_[len(p) // 2], 0),
    "two stuck columns": lambda p: spoilt(p, np.s_[:, 30:32], 65535),
    "a row of junk": lambda p: spoilt(p, np.s_[0], chance().integers(0, 20000, p.shape[1])),
    "a thin border": lambda p: spoilt(p, border(p, 0.005), 0),
    "a wide border": lambda p: spoilt(p, border(p, 0.15), 0),
    "a border of another value": lambda p: spoilt(p, border(p, 0.1), 8192),
    "50 dead pixels": lambda p: spoilt(p, specks(p, 50), 0),
    "both ends at once": lambda p: spoilt(spoilt(p, specks(p, 200), 65535), border(p, 0.05), 0),
}


@pytest.mark.parametrize("defect", DEFECTS)
@pytest.mark.parametrize("size", [(80, 60), (160, 120), (640, 512)])
@pytest.mark.parametrize("unit", [lambda p: p, lambda p: p.astype(np.float32)], ids=["counts", "floats"])
def test_a_thermal_picture_with_defects_reads_as_the_clean_one(defect, size, unit):
    clean = heat(size)
    assert np.abs(levels("thermal", unit(DEFECTS[defect](clean))) - levels("thermal", clean)).mean() < 2


@pytest.mark.parametrize("defect", DEFECTS)
def test_a_real_thermal_picture_with_defects_gives_the_clean_mask(predictor, data, defect):
    path = min((data / "MM5/train/T").iterdir())
    clean, truth = read_picture(path), read_mask(path.parents[1] / "GT" / path.name) > 127
    found = scenes.iou(predictor(thermal=DEFECTS[defect](clean)), truth)
    assert found > scenes.iou(predictor(thermal=clean), truth) - 0.05 > 0.3


@pytest.mark.parametrize("hole", [np.nan, np.inf, -np.inf, -273.15, 3e38])
def test_dead_pixels_among_temperatures_are_filled(hole):
    celsius = (heat((160, 120)) / 100 - 273.15).astype(np.float32)
    assert np.abs(levels("thermal", spoilt(celsius, specks(celsius, 80), hole)) - levels("thermal", celsius)).mean() < 1


@pytest.mark.parametrize("radius", [0.04, 0.08])
@pytest.mark.parametrize("value", [31000, 45000, 65535, 20000])
@pytest.mark.parametrize("dead_row", [False, True])
def test_a_small_hot_or_cold_object_on_a_wall_is_found(predictor, radius, value, dead_row):
    inside = scenes.disc((640, 480), radius=radius)
    wall = spoilt(heat(radius=0), np.s_[40 : 40 + dead_row], 0)
    assert scenes.iou(predictor(thermal=spoilt(wall, inside, value)), inside) > 0.6


@pytest.mark.parametrize("value", [60000, 200000], ids=["very hot", "past the sensor's range"])
def test_a_very_hot_object_stands_out_of_a_scene_that_keeps_its_contrast(value):
    scene = spoilt(heat().astype(np.float32), scenes.disc((640, 480), (0.15, 0.2), 0.05), value)
    grey = levels("thermal", cv2.GaussianBlur(scene, (0, 0), 1.5).clip(max=65535).astype(np.uint16))[..., 0]
    hot, warm, wall = grey[45, 33], grey[112, 112], grey[200, 200]
    assert hot > warm + 60 > wall + 120


def test_a_simulators_even_background_is_no_defect():
    grey = levels("thermal", np.where(scenes.disc(radius=0.45), 300, 0).astype(np.uint16))
    assert grey[112, 112, 0] - grey[2, 2, 0] > 200


def limits(sample, **options):
    return np.array(robust_limits(sample, tail=1 / 400, least_span=0.1, wild=4, **options))


SCENE = chance().standard_normal(10_000).astype(np.float32)


@given(st.integers(0, 700), st.integers(0, 700), st.floats(60, 1e20))
def test_wild_values_do_not_move_the_range(cold, hot, distance):
    wild = np.repeat(np.float32([-distance, distance]), (cold, hot))
    assert limits(np.concatenate([SCENE, wild])) == pytest.approx(limits(SCENE), abs=0.15)


@given(st.integers(0, 700), st.floats(3, 100), st.sampled_from([0, 1]), st.floats(0.003, 1))
@example(count=29, value=83, headroom=0, contrast=0.005859375)
def test_the_range_is_steady_while_an_object_warms_and_grows(count, value, headroom, contrast):
    before, after = (
        np.ptp(limits(np.append(SCENE, np.full(n, v, np.float32)) * contrast, headroom=headroom)).clip(0.1)
        for n, v in ((count, value), (int(count * 1.01), value * 1.01))
    )
    assert after == pytest.approx(before, rel=0.12)


@given(st.floats(0.1, 1e4), st.floats(-100, 100))
def test_the_range_follows_the_unit(gain, offset):
    sample = np.append(SCENE, np.full(100, 500.0))
    assert limits((sample + offset) * gain) == pytest.approx((limits(sample) + offset) * gain, abs=1e-3 * gain)


@pytest.mark.parametrize("size", [(160, 120), (256, 192), (320, 256), (384, 288), (640, 480), (640, 512)])
@pytest.mark.parametrize(("above", "below"), [(0, 0), (2, 0), (0, 2), (0, 4), (1, 0), (1, 2)])
@pytest.mark.parametrize("most", [1, 65536], ids=["zeros", "junk"])
def test_telemetry_rows_are_cut_from_either_end(size, above, below, most):
    picture, (top, bottom) = heat(size), np.split(chance().integers(0, most, (above + below, size[0]), "u2"), [above])
    assert np.array_equal(drop_telemetry(np.vstack([top, picture, bottom])), picture)


@pytest.mark.parametrize("size", [(256, 192), (384, 288)])
@pytest.mark.parametrize("widen", [lambda y: y, lambda y: y | 0x8000, lambda y: y * 257], ids=["grey", "YUYV", "16"])
@pytest.mark.parametrize("order", [1, -1], ids=["preview above", "preview below"])
def test_the_counts_are_taken_from_a_frame_that_also_holds_a_preview(size, widen, order):
    counts = heat(size)
    preview = widen(cv2.normalize(counts, None, 0, 255, cv2.NORM_MINMAX))
    assert np.array_equal(drop_telemetry(np.vstack([preview, counts][::order])), counts)


@pytest.mark.parametrize("size", [(256, 384), (336, 256), (382, 288), (80, 64), (120, 160), (500, 377)])
def test_other_sizes_are_left_whole(size):
    assert drop_telemetry(heat(size)).shape == size[::-1]


RGB = scenes.picture("rgb", scenes.disc((640, 480)))


@pytest.mark.parametrize("share", [0.0001, 0.004, 0.05])
@pytest.mark.parametrize(
    ("clean", "glint"),
    [
        (RGB[..., 1].astype(np.uint16) * 5, 65535),
        (RGB[..., 1].astype(np.uint16) * 19, 40000),
        (RGB / 255, 2.5),
        (RGB / 255, 300),
        (RGB / 255, np.inf),
        (RGB * 1.0, 1e5),
    ],
    ids=["10 bits", "12 bits", "highlight", "sun", "infinite", "floats to 255"],
)
def test_a_glint_does_not_darken_the_picture(clean, glint, share):
    glinting = levels("rgb", spoilt(clean, block(clean, share), glint))
    if glint != 2.5 or share < 0.02:  # A highlight so large and so mild is part of the scene.
        assert np.abs(glinting - levels("rgb", clean))[80:].max() <= 2
    assert glinting[200, 200].min() > 50


def test_sixteen_bit_colour_does_not_flicker_as_the_light_changes():
    scene = RGB[::8, ::8] / 255 + chance().uniform(0, 1 / 255, (60, 80, 3))
    shown = [gain / white_of((scene * gain).astype(np.uint16)) for gain in 100 * 1.02 ** np.arange(325)]
    assert np.abs(np.diff(np.log(shown))).max() < 0.05


@pytest.mark.parametrize("factor", [256, 257])
@pytest.mark.parametrize("dimming", [1, 4, 30])
def test_dim_sixteen_bit_colour_reads_as_its_eight_bits(factor, dimming):
    dim = RGB // dimming
    assert np.abs(levels("rgb", dim.astype(np.uint16) * factor) - levels("rgb", dim)).max() <= 2
