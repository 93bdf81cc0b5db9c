"""Separate objects, their places and boxes, and the workspace."""

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from msn_core import IgnoreMask, InputError, Placement, Workspace
from msn_core.objects.overlay import colour_of
from support import scenes
from support.table import LENS, RED, Ball, Block, ColourModel, camera_pose, lumped, photograph, stream

POSE = camera_pose()


def look(things, model=None, pose=POSE, **options):
    pictures, which = photograph(things, pose)
    return stream(model, **options)(**pictures, pose=pose), which


def one_each(result, which):
    """The object that each thing has to itself."""
    found = {one.id: one for one in result.objects}
    ids = [np.bincount(result.instances[which == number]).argmax() for number in range(1, which.max() + 1)]
    assert sorted(ids) == sorted(found)
    assert all(scenes.iou((result.instances == own) * 1.0, which == n) > 0.6 for n, own in enumerate(ids, 1))
    return [found[own] for own in ids]


def test_six_lemons_in_one_region_are_six_objects_with_no_table():
    lemons = [Ball(x + y / 3, y) for x in (-0.1, 0, 0.1) for y in (-0.05, 0.06)]
    result, which = look(lemons, ColourModel(lumped))
    assert cv2.connectedComponents((result.saliency > 0.5).view(np.uint8))[0] == 2
    for found, lemon in zip(one_each(result, which), lemons, strict=True):
        assert np.linalg.norm(found.position - lemon.centre) < lemon.radius
        assert np.mean(found.points[:, 2] < 0.002) < 0.1


@pytest.mark.parametrize(
    "things",
    [
        [Ball(-0.04, 0), Ball(0.04, 0)],
        [Ball(0, 0), Ball(0.02, 0.085)],
        [Block(0, 0, (0.15, 0.05, 0.15)), Block(0.08, 0.2, (0.15, 0.05, 0.15))],
        [Ball(0, -0.1), Block(0, 0.05, (0.2, 0.05, 0.2))],
    ],
    ids=["touching", "one behind another", "boxes", "small before large"],
)
def test_things_of_one_colour_that_overlap_in_the_picture_are_separate(things):
    one_each(*look(things))


@pytest.mark.parametrize("metres", [1, 3, 6])
def test_a_step_in_depth_parts_two_things_at_any_distance(metres):
    near, far = scenes.box(LENS, (-0.1, 0, 1), (0.25, 0.5)), scenes.box(LENS, (0.1, 0, 1), (0.25, 0.4))
    depth = np.select([near, far], [1.0, 1.15], 2.0) * metres
    result = stream()(rgb=scenes.picture("rgb", near | far), depth=depth)
    assert sorted(found.distance for found in result.objects) == pytest.approx([metres, 1.15 * metres], rel=0.01)


@pytest.mark.parametrize(("colour", "count"), [(RED, 1), ((30, 60, 220), 2)], ids=["one colour", "two colours"])
def test_colour_decides_whether_a_crease_parts_two_things(colour, count):
    assert len(look([Block(0, 0, (0.2, 0.1, 0.08)), Ball(0.12, -0.03, 0.04, colour)])[0].objects) == count


def test_colour_alone_parts_nothing():
    pictures, which = photograph([Block(0, 0, (0.25, 0.12, 0.15), 0.6)])
    pictures["rgb"][:, 160:] = pictures["rgb"][:, 160:, ::-1]
    one_each(stream()(**pictures), which)


def test_one_thing_stays_whole_across_its_edges_and_its_holes():
    pictures, which = photograph([Block(0, 0, (0.25, 0.12, 0.15), 0.6)])
    pictures["depth"][:, 158:162] = 0
    pictures["depth"] = scenes.with_holes(pictures["depth"], 0.05)
    one_each(stream()(**pictures), which)


def test_a_sheet_of_paper_is_not_taken_for_the_table():
    (sheet,) = one_each(*look([Block(0.05, 0, (0.2, 0.15, 0.0002))]))
    assert sheet.position == pytest.approx((0.05, 0, 0), abs=0.01)


def test_a_position_lies_within_a_ring():
    ring = scenes.disc(radius=0.3) & ~scenes.disc(radius=0.2)
    (found,) = stream()(rgb=scenes.picture("rgb", ring), depth=scenes.picture("depth", ring)).objects
    column, row = (LENS.project(np.array([found.position]))[0] * scenes.SIZE).astype(int)
    assert ring[row - 2 : row + 3, column - 2 : column + 3].all()
    assert found.distance == pytest.approx(1.5, abs=0.01)


def test_a_rim_of_background_is_no_part_of_an_object_and_one_without_depth_has_no_place():
    large, small = scenes.disc(centre=(0.25, 0.5)), scenes.disc(centre=(0.8, 0.5), radius=0.1)
    speck = scenes.disc(centre=(0.6, 0.1), radius=0.01)
    rough = np.random.default_rng(0).uniform(2, 4, large.shape)
    depth = np.where(scenes.disc(centre=(0.25, 0.5), radius=0.18), 1.0, rough * ~small)
    first, second = stream()(rgb=scenes.picture("rgb", large | small | speck), depth=depth).objects
    assert first.box == pytest.approx((32, 72, 96, 96), abs=3)
    assert first.score == pytest.approx(0.99)
    assert np.abs(first.points[:, 2] - 1).max() < 0.01
    assert (second.position, second.size, second.cuboid, len(second.points)) == (None, None, None, 0)


@pytest.mark.parametrize("yaw", [0.0, 0.5, -0.6])
def test_a_box_is_turned_to_fit(yaw):
    block = Block(0.03, 0.02, (0.24, 0.1, 0.08), yaw)
    (found,) = look([block])[0].objects
    assert found.size == pytest.approx(block.size, abs=0.012)
    assert found.cuboid.centre == pytest.approx(block.centre, abs=0.01)
    assert Rotation.from_quat(found.cuboid.orientation).as_rotvec() == pytest.approx((0, 0, yaw), abs=0.04)
    assert np.abs(Rotation.from_euler("z", -yaw).apply(found.position - block.centre) / block.size).max() < 0.5


@pytest.mark.parametrize(
    ("limits", "kept"),
    [({"max_depth": 0.9}, [0]), ({"min_depth": 0.9}, [1]), ({"min_size": 0.12}, [1]), ({"max_size": 0.12}, [0])],
)
def test_the_workspace_leaves_out_objects_by_depth_and_size(limits, kept):
    things = [Ball(-0.1, -0.1), Block(0.2, 0.3, (0.2, 0.1, 0.1))]
    result, which = look(things, workspace=Workspace(**limits))
    assert [number for number in (0, 1) if result.instances[which == number + 1].any()] == kept
    assert len(result.objects) == 1


def test_what_has_no_depth_is_outside_a_depth_range():
    pictures, which = photograph([Ball(0, 0)])
    pictures["depth"][cv2.dilate(which.astype(np.uint8), np.ones((5, 5))) > 0] = 0
    assert not stream(workspace=Workspace(max_depth=2))(**pictures).objects


CROP = (0.5, 0.25, 0.4, 0.5)
WIDE, BESIDE = scenes.lens(85, (212, 160)), (0.06, 0, 0, 0, 0, 0)


@pytest.mark.parametrize("aligned", [True, False], ids=["aligned", "depth beside colour"])
def test_a_crop_keeps_places_and_pixels_where_they_were(aligned):
    things = [Ball(0.2, 0), Ball(-0.2, 0)]
    pictures, which = photograph(things)
    calibration = {"rgb": Placement(LENS)}
    if not aligned:
        calibration["depth"] = Placement(WIDE, BESIDE)
        pictures["depth"] = photograph(things, POSE @ calibration["depth"].to_colour(), WIDE)[0]["depth"]
    result = stream(calibration=calibration, workspace=Workspace(CROP))(**pictures, pose=POSE)
    (found,) = result.objects
    assert np.linalg.norm(found.position - things[0].centre) < 0.04
    assert found.box == pytest.approx(cv2.boundingRect((which == 1).view(np.uint8)), abs=2.5)
    assert scenes.iou(result.mask, which == 1) > 0.9
    assert scenes.iou((result.instances > 0) * 1.0, which == 1) > 0.85


@pytest.mark.parametrize("cameras", [("rgb", "thermal"), ("depth", "thermal"), ("thermal",)])
def test_a_crop_keeps_a_homography_lined_up(cameras):
    inside = scenes.disc(centre=(0.7, 0.5), radius=0.1)
    to_colour = np.array([[2.0, 0, 30], [0, 2, -10], [0, 0, 1]])
    hot = cv2.warpPerspective(inside.view(np.uint8), np.linalg.inv(to_colour), (160, 120)) > 0
    pictures = {name: scenes.picture(name, hot if name == "thermal" else inside) for name in cameras}
    result = stream(calibration={"thermal": Placement(homography=to_colour)}, workspace=Workspace(CROP))(**pictures)
    reference, thermal = (result.scene.rig.view(name, 128).pixels[..., 0] for name in (cameras[0], "thermal"))
    assert scenes.iou(thermal, reference > 180) > 0.8
    assert scenes.iou(result.mask, hot if len(cameras) == 1 else inside) > 0.8


def test_a_crop_keeps_an_ignore_mask_in_place():
    body = scenes.disc(centre=(0.7, 0.5), radius=0.1)
    calibration = {"rgb": Placement(ignore=IgnoreMask(body))}
    result = stream(calibration=calibration, workspace=Workspace(CROP))(rgb=scenes.picture("rgb", body))
    assert scenes.iou(1 - result.scene.rig.hide_ignored(np.ones((128, 128))), body[60:180, 160:288]) > 0.85


def test_a_crop_lets_the_network_find_what_is_too_small_for_it(predictor):
    speck = scenes.disc((1280, 960), (0.6, 0.4), 0.012)
    rgb = scenes.picture("rgb", speck)
    assert not predictor.stream()(rgb=rgb).objects
    result = predictor.stream(workspace=Workspace((0.55, 0.35, 0.1, 0.1)))(rgb=rgb)
    assert scenes.iou((result.instances > 0) * 1.0, speck) > 0.85


@pytest.mark.parametrize(
    "limits",
    [{"crop": (0, 0, 320, 240)}, {"crop": (0.5, 0.5)}, {"crop": (0.5, 0, 0, 1)}, {"min_depth": 2, "max_depth": 1}],
)
def test_a_workspace_that_cannot_be_is_refused(limits):
    with pytest.raises(InputError, match="workspace"):
        Workspace(**limits)


@pytest.mark.parametrize("pose", [np.eye(3), np.full((4, 4), np.nan), POSE.T, np.diag([2, 2, 2, 1])])
def test_a_pose_that_cannot_be_is_refused(pose):
    with pytest.raises(InputError, match="4 x 4"):
        stream()(**photograph([])[0], pose=pose)


def test_the_overlay_has_each_object_in_its_ids_colour():
    result, which = look([Ball(-0.15, 0, 0.06), Ball(0.15, 0, 0.06)])
    for number, found in enumerate(one_each(result, which), 1):
        expected = 0.55 * np.array(Ball(0, 0).colour) + 0.45 * np.array(colour_of(found.id))
        assert np.median(result.overlay()[which == number], 0) == pytest.approx(expected, abs=2)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    "options", [{}, {"min_area": 0}, {"threshold": 0}, {"workspace": Workspace((0.999, 0, 0.001, 1))}]
)
def test_noise_gives_objects_that_agree_with_their_instances(seed, options):
    random = np.random.default_rng(seed)
    noise = lambda side: cv2.resize(random.random((side, side), np.float32), (224, 224))  # noqa: E731
    watch = stream(ColourModel(lambda _: noise(4 << 2 * (seed % 3))), **options)
    for _ in range(4):
        depth = scenes.with_holes(noise(8 << seed) * 3, seed / 3)
        result = watch(rgb=np.zeros((224, 224, 3), np.uint8), depth=depth)
        ids = [found.id for found in result.objects]
        assert ids == sorted(set(ids)) and len(ids) <= 64
        assert set(np.unique(result.instances)) <= {0, *ids}
        assert all(np.isfinite([found.position, found.size]).all() for found in result.objects if found.position)
        assert result.overlay().shape == (320, 320, 3)
