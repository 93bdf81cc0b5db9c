"""One rig's frames through a model that other rigs share."""

import ctypes
import weakref
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import psutil
import pytest

from msn_core import Placement, Predictor
from msn_core.objects.motion import Flow
from support import scenes

LENS = scenes.lens(69)


@pytest.fixture(scope="module")
def eager():
    return Predictor("fast", "cpu", eager=True)


def film(start, frames=9):
    """Pictures and frame ids of a moving disc. The thermal camera has a new frame every third time."""
    for number in range(frames):
        ids = {"rgb": number, "depth": number, "thermal": number // 3 * 3}
        yield {name: scenes.picture(name, scenes.disc(centre=(start + n / 50, 0.5)), n) for name, n in ids.items()}, ids


def watch(stream, start):
    return (stream.process(pictures, frame_ids=ids).grid for pictures, ids in film(start))


def test_a_result_has_the_map_the_instances_and_the_objects(predictor):
    places = [(-0.4, 0.0, 1.5), (0.4, 0.1, 1.5)]
    boxes = [scenes.box(LENS, place, (side, side)) for place, side in zip(places, (0.5, 0.35), strict=True)]
    pictures = {name: scenes.picture(name, boxes[0] | boxes[1]) for name in ("rgb", "depth")}
    result = predictor.stream(calibration={"rgb": Placement(LENS)})(**pictures, stamp=1.5)
    assert np.array_equal(result.saliency, predictor(**pictures))
    pictures["depth"][:] = 0  # As a driver that fills one buffer again does.
    assert (result.saliency.dtype, result.instances.dtype, result.stamp) == (np.float32, np.uint16, 1.5)
    assert np.array_equal(result.instances > 0, result.saliency > 0.5)
    for found, place, box in zip(result.objects, places, boxes, strict=True):
        assert scenes.iou((result.instances == found.id) * 1.0, box) > 0.85
        assert found.position == pytest.approx(place, abs=0.03)
        assert np.add(found.box[:2], np.divide(found.box[2:], 2)) == pytest.approx(scenes.centre_of(box * 1.0), abs=3)
        assert found.score > 0.8
    assert [found.position for found in predictor.stream()(rgb=pictures["rgb"]).objects] == [None, None]
    assert not predictor.stream(min_area=0.5)(rgb=pictures["rgb"]).instances.any()


@pytest.mark.parametrize("engine", ["predictor", "eager"])
def test_two_streams_give_what_each_gives_alone(request, engine):
    model, starts = request.getfixturevalue(engine), (0.25, 0.55)
    alone = [list(watch(model.stream(), start)) for start in starts]
    assert not np.allclose(*alone, atol=0.5)
    interleaved = list(zip(*(watch(model.stream(), start) for start in starts), strict=True))
    assert np.array_equal(np.swapaxes(interleaved, 0, 1), alone)
    with ThreadPoolExecutor(2) as pool:
        assert np.array_equal(list(pool.map(lambda start: list(watch(model.stream(), start)), starts)), alone)


def test_a_further_stream_takes_under_30_mb_and_a_closed_one_none(predictor):
    def megabytes():
        ctypes.CDLL(None).malloc_trim(0)
        return psutil.Process().memory_info().rss / 2**20

    (pictures, ids), streams = next(film(0.5)), [predictor.stream() for _ in range(5)]
    streams[0].process(pictures, frame_ids=ids)
    before = megabytes()
    for stream in streams[1:]:
        stream.process(pictures, frame_ids=ids)
    held = megabytes()
    assert (held - before) / 4 < 30
    for _ in range(40):
        predictor.stream().process(pictures, frame_ids=ids)
    assert megabytes() - held < 30


def test_a_frame_is_encoded_once_unless_its_view_changes(predictor):
    stream = predictor.stream(smoothing=0)
    results = [(stream.process(pictures, frame_ids=ids), pictures) for pictures, ids in film(0.3, 4)]
    assert ["thermal" in result.encoded for result, _ in results] == [True, False, False, True]
    assert all(np.array_equal(result.saliency, predictor(**pictures)) for result, pictures in results)
    pictures, ids = list(film(0.3, 4))[-1]
    stream.calibration = {"thermal": Placement(homography=(1, 0, 40, 0, 1, 0, 0, 0, 1))}
    assert stream.process(pictures, frame_ids=ids).encoded == ("thermal",)
    assert stream.process(pictures).encoded == ("rgb", "depth", "thermal")


@pytest.mark.parametrize(("smoothing", "objects", "flows"), [(0, False, 0), (0, True, 3), (0.5, False, 3)])
def test_optical_flow_runs_only_for_smoothing_or_objects(predictor, smoothing, objects, flows):
    stream = predictor.stream(smoothing=smoothing)
    with mock.patch.object(Flow, "__call__", autospec=True, side_effect=Flow.__call__) as flow:
        for pictures, _ in film(0.3, 4):
            _ = stream(**pictures) if objects else stream.process(pictures)
    assert flow.call_count == flows


def test_a_change_of_model_leaves_a_homography_lined_up(predictor, eager):
    """It leads to the pixels of the colour camera, which has gone by then."""
    stream = predictor.stream({"thermal": Placement(homography=(2, 0, 250, 0, 2, 60, 0, 0, 1))})
    heat, wall = scenes.picture("thermal", scenes.disc((160, 120))), scenes.picture("depth", scenes.disc(radius=0))
    stream.process({"rgb": np.zeros((480, 640, 3), np.uint8)})
    scene = {"depth": wall, "thermal": heat}, 0, {"depth": 1, "thermal": 1}
    stream.process(*scene)
    stream.use(eager)
    result = stream.process(*scene)
    assert result.encoded == ("depth", "thermal")
    assert scenes.centre_of(result.rig.view("thermal", 160).pixels[..., 0]) == pytest.approx((102, 59.5), abs=1.5)


def test_a_stream_keeps_no_full_size_picture_once_its_result_is_dropped(eager):
    stream, given = eager.stream(), []
    for pictures, _ in film(0.4, frames=2):
        assert stream(**pictures).objects
        given += map(weakref.ref, pictures.values())
    del pictures
    assert [picture() is None for picture in given] == [True] * 6
