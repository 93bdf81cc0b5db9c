"""Every kind of picture, through DDS and the node."""

import struct
import time

import cv2
import numpy as np
import pytest
from sensor_msgs.msg import CompressedImage

from amsod_ros.outputs.output import as_bytes
from amsod_tools.rehearsal.probe import wait_for
from support import encodings, scenes
from support.robot import OK, WARN, camera


def difference(first, second):
    return np.abs(first.astype(int) - second).mean() / 255


def changed(**fields):
    def edit(message):
        for name, value in fields.items():
            setattr(message, name, as_bytes(np.frombuffer(value, np.uint8)) if name == "data" else value)
        return message

    return edit


def compressed(form, data):
    return lambda message: CompressedImage(
        header=message.header, format=form, data=as_bytes(np.frombuffer(data, np.uint8))
    )


def test_one_picture_in_every_encoding_gives_one_mask(robot):
    robot.set({"smoothing": 0})
    rgb = scenes.picture("rgb", scenes.disc())
    robot.play(colour := camera("rgb", picture=lambda _: rgb))
    expected = robot.next_mask()
    for name in encodings.COLOUR:
        message = encodings.encode(rgb, name, padding=3, big_endian=True)
        colour.edit = changed(encoding=name, step=message.step, is_bigendian=1, data=message.data)
        assert difference(robot.next_mask(), expected) < 0.01, name


def test_bad_frames_are_named_and_skipped(robot):
    robot.play(colour := camera("rgb"))
    faults = {
        "take 230400": changed(data=b"short"),
        "step is 7": changed(step=7),
        "is 0x0": changed(width=0, height=0),
        "unknown encoding 'rgb9'": changed(encoding="rgb9"),
    }
    for cause, fault in faults.items():
        colour.edit = fault
        assert "/rgb/image_raw" in robot.report("rgb", WARN, cause).message
        time.sleep(0.1)
        colour.edit = changed()
        assert scenes.iou(robot.next_mask(), scenes.disc()) > 0.85
        assert robot.log.count(cause) == 1
    colour.picture = lambda _: scenes.picture("rgb", scenes.disc((201, 333)))
    assert robot.next_mask().shape == (333, 201)


def test_compressed_transports_and_a_corrupt_jpeg(robot):
    robot.set({"rgb.transport": "compressed", "depth.transport": "compressedDepth"})
    jpeg = cv2.imencode(".jpg", scenes.picture("rgb", scenes.disc())[..., ::-1])[1].tobytes()
    png = cv2.imencode(".png", scenes.picture("depth", scenes.disc()))[1].tobytes()
    colour = camera("rgb", topic="rgb/image_raw/compressed", kind=CompressedImage, edit=compressed("jpeg", jpeg[:300]))
    packed = compressed("16UC1; compressedDepth png", struct.pack("<iff", 0, 7, 7) + png)
    robot.play(colour, camera("depth", topic="depth/image_raw/compressedDepth", kind=CompressedImage, edit=packed))
    robot.report("rgb", WARN, "undecodable frames on /rgb/image_raw/compressed")
    robot.probe.next_status("depth")
    colour.edit = compressed("rgb8; jpeg compressed bgr8", jpeg)
    robot.probe.next_status("rgb,depth")
    assert scenes.iou(robot.next_mask(), scenes.disc()) > 0.85


def test_a_leptons_telemetry_rows_are_dropped(robot):
    robot.set({"smoothing": 0})
    heat = scenes.picture("thermal", scenes.disc((160, 120)))
    junk = np.random.default_rng(0).integers(0, 65536, (2, 160), np.uint16)
    robot.play(thermal := camera("thermal", picture=lambda _: heat))
    expected = robot.next_mask()
    for rows in ([heat, junk], [junk, heat]):
        thermal.picture = lambda _, rows=rows: np.vstack(rows)
        assert np.array_equal(robot.next_mask(), expected)


@pytest.mark.parametrize(("name", "degrees"), [("depth", 87), ("thermal", 57)])
def test_cameras_with_other_lenses_line_up(robot, name, degrees):
    wide, own = scenes.lens(69), scenes.lens(degrees)
    place = {"centre": (0.55, 0, 1.5), "extent": (0.35, 0.5)}
    seen = scenes.picture(name, scenes.box(own, **place))
    # The colour camera sees nothing, so the mask can only come from the other camera.
    dark = lambda seconds: np.random.default_rng(round(seconds * 30)).integers(0, 4, (240, 320, 3), np.uint8)  # noqa: E731
    robot.play(
        camera("rgb", picture=dark, lens=wide, frame_id="colour"), camera(name, picture=lambda _: seen, lens=own)
    )
    robot.probe.next_status(f"rgb,{name}")
    robot.report(name, OK)
    time.sleep(0.3)
    error = scenes.centre_of(robot.next_mask()) - scenes.centre_of(scenes.box(wide, **place).astype(float))
    assert np.abs(error).max() < 3


def test_other_frames_without_camera_info_get_a_warning(robot):
    robot.play(camera("rgb", frame_id="colour"), camera("depth", frame_id="depth"))
    robot.report("depth", WARN, "align_depth.enable")


def test_an_empty_scene_gives_an_empty_mask(robot):
    noise = np.random.default_rng(0).standard_normal((240, 320, 1))
    empty = [
        ("rgb", (np.array([200, 195, 180]) + 2 * noise).astype(np.uint8)),
        ("rgb", (np.array([3, 3, 3]) + noise).clip(0).astype(np.uint8)),
        ("depth", (2000 + 8 * noise[..., 0]).astype(np.uint16)),
        ("thermal", (29400 + 5 * noise[:120, :160, 0]).astype(np.uint16)),
    ]
    for name, picture in empty:
        robot.stop_cameras()
        robot.play(camera(name, picture=lambda _, picture=picture: picture))
        robot.probe.next_status(name)
        assert (robot.next_mask() > 127).mean() < 0.01, name


def test_an_ignore_mask_hides_the_robots_own_body(robot, tmp_path):
    body, thing = scenes.disc(centre=(0.25, 0.7)), scenes.disc(centre=(0.7, 0.4))
    cv2.imwrite(str(tmp_path / "body.png"), scenes.disc((640, 480), (0.25, 0.7), 0.23) * np.uint8(255))
    robot.set({"rgb.ignore_mask": str(tmp_path / "body.png")})
    robot.play(camera("rgb", picture=lambda _: scenes.picture("rgb", body | thing)))
    mask = robot.next_mask()
    assert mask[body].max() == 0
    assert scenes.iou(mask, thing) > 0.8
    assert "missing.png" in robot.probe.set({"rgb.ignore_mask": "missing.png"}).reason


def test_the_largest_frame_works_and_a_larger_one_is_refused(robot):
    robot.play(largest := camera("rgb", 2, picture=lambda _: np.zeros((8193, 16), np.uint8)))
    robot.report("rgb", WARN, "16x8193; each side must be from 1 to 8192")
    frames = [np.zeros((8192, 8192), np.uint8)]
    largest.picture = lambda _: frames.pop() if frames else None
    mask = wait_for(robot.masks.copy, 20, "the mask")[-1]
    assert (mask.width, mask.height) == (8192, 8192)
