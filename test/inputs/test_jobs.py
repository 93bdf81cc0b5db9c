"""From messages to jobs and findings, and from jobs to the worker, on a made-up clock."""

from dataclasses import FrozenInstanceError, replace
from types import SimpleNamespace

import numpy as np
import pytest

from amsod_ros.conditions import Condition
from amsod_ros.config.settings import make_settings
from amsod_ros.inputs.findings import Link, Mounting, camera_report, judge_alignment
from amsod_ros.inputs.intake import Intake
from amsod_ros.scheduling.models import Model, Request
from amsod_ros.scheduling.pipeline import run_job
from amsod_ros.scheduling.scheduler import Scheduler
from amsod_ros.scheduling.worker import Worker
from amsod_tools.rehearsal.probe import wait_for
from msn_core import Placement
from msn_core.modalities import USUAL_KINDS
from msn_core.objects.result import Options
from msn_core.stream import Stream
from support import encodings, scenes

LENS = scenes.lens(69)
SIZE = (80, 60)
FURTHER = USUAL_KINDS | {"depth2": "depth", "rear": "colour"}


def message(picture, stamp):
    image = encodings.message(picture, "rgb8" if picture.ndim == 3 else "16UC1")
    image.header = SimpleNamespace(stamp=SimpleNamespace(sec=0, nanosec=stamp * 1e9), frame_id="camera")
    return image


def play(intake, seconds, clocks=None, **pictures):
    """Each camera at 30 Hz. It shows a disc unless a function of the frame's number is given."""
    for number in range(round(seconds * 30)):
        for name, picture in pictures.items():
            shown = picture(number) if picture else scenes.picture(name, scenes.disc(SIZE), number)
            stamp = 100 + number / 30 + (clocks or {}).get(name, 0)
            yield from intake.add_image(name, message(shown, stamp), number / 30)


def finding(intake, camera, now):
    return camera_report(intake, camera, Link(f"/{camera}", ("sensor_msgs/msg/Image",), now), now).finding


def test_no_later_change_reaches_a_job(predictor):
    intake = Intake(make_settings({"active_modalities": "rgb,depth"}))
    intake.lenses["rgb"] = LENS
    *_, job = play(intake, 0.2, rgb=None, depth=None)
    intake.configure(make_settings({"rgb.topic": "other", "threshold": 1}))
    assert not intake.lenses
    (found,) = run_job(predictor.stream(), job).objects
    assert found.position[2] == pytest.approx(1.5, abs=0.02)
    with pytest.raises(FrozenInstanceError):
        job.settings = intake.settings


def test_a_wrong_clock_is_measured_and_the_time_offset_that_is_advised_mends_it():
    def run(time_offset):
        intake = Intake(make_settings({"depth.time_offset": time_offset}))
        *_, job = play(intake, 1, {"depth": -0.7}, rgb=None, depth=None)
        return finding(intake, "depth", 1), job

    found, _ = run(0)
    assert (found.condition, found.facts["time_offset"]) == (Condition.WRONG_CLOCK, pytest.approx(0.7))
    assert run(0.4)[0].facts["time_offset"] == pytest.approx(0.7)
    found, job = run(0.7)
    assert (found.condition, job.frames["depth"].stamp) == (Condition.RECEIVING, pytest.approx(job.reference.stamp))


def test_depth_is_left_out_only_after_three_empty_frames_in_a_row():
    def states(empty):
        intake = Intake(make_settings({}))
        depth = lambda number: scenes.picture("depth", scenes.disc(SIZE), number) * (number not in empty)  # noqa: E731
        return {finding(intake, "depth", job.reference.arrival).condition for job in play(intake, 1, depth=depth)}

    assert states({10, 11, 13, 14}) == {Condition.RECEIVING}
    assert Condition.NO_DEPTH in states({10, 11, 12})


def test_a_repeated_picture_is_frozen_while_the_scene_differs_and_right_again_once_it_is_back():
    def colour(number):
        return scenes.picture("rgb", scenes.disc(SIZE, (0.2 if 15 < number < 30 else 0.5, 0.5)), number)

    intake, heat = Intake(make_settings({})), scenes.picture("thermal", scenes.disc(SIZE))
    jobs = play(intake, 3, rgb=colour, thermal=lambda _: heat)
    fused = {round(job.reference.arrival * 30): "thermal" in job.frames for job in jobs}
    assert [fused[number] for number in (10, 25, 45, 85)] == [True, False, False, True]


def test_a_further_camera_is_judged_by_its_kind():
    intake = Intake(make_settings({"depth2.scale": 0.002}, FURTHER))
    near, black = np.full(SIZE[::-1], 500, np.uint16), np.zeros((*SIZE[::-1], 3), np.uint8)
    *_, job = play(intake, 0.3, rgb=None, depth2=lambda _: near, rear=lambda _: black)
    assert job.frames["depth2"].picture[0, 0] == pytest.approx(1.0)
    assert [name for name, health in intake.matcher.health.items() if health.dark] == ["rear"]
    intake = Intake(intake.settings)
    assert list(list(play(intake, 0.3, rgb=None, depth2=lambda _: near * 0))[-1].frames) == ["rgb"]
    assert finding(intake, "depth2", 0.3).condition is Condition.NO_DEPTH


@pytest.mark.parametrize(
    ("kind", "frame_id", "own", "reference", "condition"),
    [
        ("depth", "eye", {}, {}, None),
        ("thermal", "", {}, {}, None),
        ("depth", "other", {}, {}, Condition.UNALIGNED_DEPTH),
        ("thermal", "other", {"lens": LENS}, {}, Condition.UNALIGNED),
        ("thermal", "other", {"homography": np.eye(3)}, {}, None),
        ("thermal", "other", {"lens": LENS}, {"lens": LENS}, Condition.NO_POSE),
        ("thermal", "other", {"lens": LENS, "pose": [0.1] * 6}, {"lens": LENS}, None),
        ("thermal", "eye", {"pose": [0.1] * 6}, {"lens": LENS}, Condition.POSE_UNUSED),
    ],
)
def test_alignment_is_judged_by_frames_and_calibration(kind, frame_id, own, reference, condition):
    colour = Mounting("rgb", "colour", "eye", Placement(**reference))
    found = judge_alignment(Mounting("second", kind, frame_id, Placement(**own)), colour)
    assert (found and found.condition) is condition
    assert not found or "second" in found.sentence


@pytest.fixture(scope="module")
def model():
    return Model.load(Request.of(make_settings({"model": "fast", "device": "cpu", "threads": 1})))


def test_the_scheduler_caps_the_rate_and_says_when_no_job_comes(model):
    settings, delivered = make_settings({"active_modalities": "rgb", "max_fps": 10}), []
    intake, worker = Intake(settings), Worker(model.predictor.stream(), delivered.append)
    scheduler = Scheduler(intake, worker, model, print, now=0)
    assert scheduler.tick(0).finding.condition is Condition.STARTING
    for job in play(intake, 1, rgb=None):
        scheduler.submit(job, job.reference.arrival)
    wait_for(lambda: delivered and delivered[-1].result.stamp > 100.89, 10, "the last mask")
    scheduler.close()
    assert len(delivered) + worker.skipped == 10
    assert [scheduler.tick(now).finding.condition for now in (1, 7)] == [Condition.RUNNING, Condition.NO_CAMERA]


def test_a_camera_that_the_model_lacks_is_left_out_and_named(model):
    settings = make_settings({"active_modalities": "rgb,rear"}, FURTHER)
    intake, grey = Intake(settings), np.full((*SIZE[::-1], 3), 128, np.uint8)
    scheduler = Scheduler(intake, Worker(model.predictor.stream(), print), model, print, now=0)
    scheduler.configure(model, settings, 0)
    scheduler.close()
    assert {tuple(job.frames) for job in play(intake, 0.2, rgb=None, rear=lambda _: grey)} == {("rgb",)}
    assert scheduler.tick(0).finding == Condition.NOT_IN_MODEL.of(cameras=("rear",))


def test_a_waiting_job_is_dropped_when_one_of_its_cameras_is_switched_off(model):
    intake, delivered = Intake(make_settings({"active_modalities": "rgb,depth"})), []
    first, *_, waiting = play(intake, 0.2, rgb=None, depth=None)

    def publish(delivery):
        if delivery.job is first:  # While the worker is busy.
            scheduler.submit(waiting, 0)
            scheduler.configure(model, make_settings({"active_modalities": "rgb"}), 0)
        delivered.append(delivery.job)

    scheduler = Scheduler(intake, worker := Worker(model.predictor.stream(), publish), model, print, now=0)
    scheduler.submit(first, 0)
    wait_for(lambda: delivered, 10, "the first mask")
    scheduler.submit(last := replace(first), 0)
    wait_for(lambda: delivered[-1] is last, 10, "the last mask")
    scheduler.close()
    assert (len(delivered), worker.skipped) == (2, 0)


def test_the_worker_takes_the_newest_job_with_the_model_that_came_with_it(model):
    first, *rest = play(Intake(make_settings({"active_modalities": "rgb"})), 4 / 30, rgb=None)
    delivered = []

    def publish(delivery):
        for job in rest if delivery.job is first else ():  # They come while it is busy.
            worker.submit(job, model)
        delivered.append(delivery)

    worker = Worker(Stream(None, {}, Options()), publish)
    worker.submit(first, model)
    wait_for(lambda: len(delivered) == 2, 10, "two masks")
    worker.stop(1)
    assert ([delivery.job for delivery in delivered], worker.skipped) == ([first, rest[-1]], 2)
