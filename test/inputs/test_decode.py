import struct
import tracemalloc
import zlib
from contextlib import suppress
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from amsod_ros.inputs.camera_info import decode_lens
from amsod_ros.inputs.decode import decode_message, decode_raw
from msn_core import InputError
from msn_core.modalities import CAMERAS
from msn_core.sensors.prepare import prepare
from support import encodings
from support.properties import examples

SMOOTH = cv2.resize(np.random.default_rng(0).integers(40, 215, (3, 3, 3), np.uint8), (64, 48))
DEPTH = np.arange(48 * 64, dtype=np.uint16).reshape(48, 64) + 500


def packed(form, picture, extension=".png", header=b""):
    return SimpleNamespace(format=form, data=header + cv2.imencode(extension, picture)[1].tobytes())


@pytest.mark.parametrize("encoding", encodings.COLOUR)
@pytest.mark.parametrize("options", [{}, {"padding": 3, "big_endian": True}], ids=["plain", "padded big-endian"])
def test_every_colour_encoding_gives_the_same_pixels(encoding, options):
    found = decode_raw(encodings.encode(SMOOTH, encoding, **options))[..., :3]
    found = found / (256 if found.dtype == np.uint16 else 1)
    assert np.abs(found - SMOOTH).mean() < (0.5 if encoding in encodings.PLAIN else 2.5)


def test_known_bytes_decode_to_known_pixels():
    def raw(encoding, width, step, data, big_endian=False):
        return decode_raw(
            SimpleNamespace(
                encoding=encoding, width=width, height=len(data) // step, step=step, data=data, is_bigendian=big_endian
            )
        )

    assert np.abs(raw("yuv422_yuy2", 2, 4, bytes.fromhex("515A51F0")) - np.array([255, 0, 0])).max() <= 2
    assert raw("rgb8", 5, 16, bytes(range(32)))[1, 4].tolist() == [28, 29, 30]
    assert raw("mono16", 1, 2, b"\x01\x02", big_endian=True).item() == 0x0102
    assert raw("16SC1", 1, 2, b"\xff\xff").item() == -1
    assert raw("32FC1", 1, 4, struct.pack(">f", 1.5), big_endian=True).item() == 1.5


@pytest.mark.parametrize(
    ("form", "extension"),
    [("jpeg", ".jpg"), ("rgb8; jpeg compressed bgr8", ".jpg"), ("png", ".png"), ("tiff", ".tiff")],
)
def test_compressed_colour_is_not_swapped_twice(form, extension):
    assert np.abs(decode_message("rgb", packed(form, SMOOTH[..., ::-1], extension)) - SMOOTH.astype(int)).mean() < 2.5


def test_image_transports_tiff_keeps_the_cameras_own_channel_order():
    for form, as_sent in (("rgb8; tiff compressed ", SMOOTH), ("bgr8; tiff compressed ", SMOOTH[..., ::-1])):
        assert np.array_equal(decode_message("rgb", packed(form, as_sent, ".tiff")), SMOOTH)


def test_compressed_depth_comes_back_in_its_own_units():
    header = struct.pack("<iff", 0, 10100, -1009)
    metres = decode_message("depth", packed("32FC1; compressedDepth", np.array([[4041, 0]], np.uint16), header=header))
    assert metres[0, 0] == pytest.approx(2)
    assert np.isnan(metres[0, 1])
    assert np.array_equal(decode_message("depth", packed("16UC1; compressedDepth png", DEPTH, header=header)), DEPTH)
    assert np.array_equal(decode_message("depth", packed("16UC1; png compressed", DEPTH)), DEPTH)


@pytest.mark.parametrize(
    ("form", "data", "cause"),
    [
        ("16UC1; compressedDepth rvl", b"x" * 40, "image_transport republish"),
        ("zstd", b"x", "image_transport republish"),
        ("h264", b"x", "image_transport republish"),
        ("16UC1; jpeg compressed", b"", "empty"),
        ("jpeg", packed("", SMOOTH, ".jpg").data[:-200], "cut short"),
    ],
)
def test_what_cannot_be_read_says_why(form, data, cause):
    with pytest.raises(InputError, match=cause):
        decode_message("rgb", SimpleNamespace(format=form, data=data))


@pytest.mark.parametrize("side", [8193, 30_000, 2**31 - 1])
def test_a_small_message_that_claims_to_be_huge_takes_no_memory(side):
    data = bytearray(packed("", SMOOTH).data)
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    tracemalloc.start()
    with pytest.raises(InputError, match="8192"):
        decode_message("rgb", SimpleNamespace(format="png", data=data))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10e6


def usable_or_refused(camera, message):
    with suppress(InputError):
        pixels, coverage = prepare(camera, decode_message(camera, message), 32)
        assert (pixels.shape, pixels.dtype) == ((32, 32, 3), np.uint8)
        assert coverage is None or np.isfinite(coverage).all()


@examples(400)
@given(
    camera=st.sampled_from(CAMERAS),
    encoding=st.sampled_from([*encodings.COLOUR, "mono8", "mono16", "16SC1", "32SC1", "32FC1", "64FC1"])
    | st.text(max_size=6),
    shape=st.tuples(*[st.integers(0, 6) | st.sampled_from([2, 4, 2**32 - 1])] * 2, st.integers(0, 60)),
    big_endian=st.booleans(),
    data=st.binary(max_size=20) | st.binary(min_size=400, max_size=400),
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_any_raw_message_gives_a_picture_or_the_one_error(camera, encoding, shape, big_endian, data):
    width, height, step = shape
    usable_or_refused(
        camera,
        SimpleNamespace(encoding=encoding, width=width, height=height, step=step, is_bigendian=big_endian, data=data),
    )


SEEDS = [
    *(packed("x", SMOOTH, extension) for extension in (".jpg", ".png", ".tiff")),
    packed("bayer_rggb8; png", SMOOTH[..., 0]),
    packed("32FC1; compressedDepth", DEPTH, header=struct.pack("<iff", 0, 10100, -1009)),
]


@examples(400)
@given(
    camera=st.sampled_from(CAMERAS),
    seed=st.sampled_from(SEEDS),
    edits=st.lists(st.tuples(st.integers(0, 200) | st.integers(0, 10**4), st.integers(0, 255)), max_size=5),
    length=st.none() | st.integers(0, 3000),
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_any_damage_to_a_compressed_message_gives_a_picture_or_the_one_error(camera, seed, edits, length):
    data = bytearray(seed.data)
    for place, value in edits:
        data[place % len(data)] = value
    usable_or_refused(camera, SimpleNamespace(format=seed.format, data=bytes(data[:length])))


def test_camera_info_gives_the_raw_or_rectified_lens_and_none_if_uncalibrated():
    roi = SimpleNamespace(width=0, height=0, x_offset=0, y_offset=0)
    info = SimpleNamespace(width=640, height=480, roi=roi, distortion_model="plumb_bob", d=[0.1, 0, 0, 0, 0])
    info.binning_x = info.binning_y = 0
    info.k, info.p = [500, 0, 320, 0, 500, 240, 0, 0, 1], [450, 0, 320, 0, 0, 450, 240, 0, 0, 0, 1, 0]
    raw, rectified = decode_lens(info, "/camera/image_raw"), decode_lens(info, "/camera/image_rect")
    assert (raw.fx, raw.distortion[0], rectified.fx, rectified.distortion) == (500, 0.1, 450, ())
    info.k, info.p = [0] * 9, [0] * 12
    assert decode_lens(info, "/flir_boson/image_raw") is None


@pytest.mark.ros_package("cv_bridge")
@pytest.mark.parametrize("encoding", ["rgb8", "bgr8", "bgra8", "bayer_rggb8", "bayer_gbrg8", "yuv422", "yuv422_yuy2"])
def test_agrees_with_cv_bridge(encoding):
    if int(np.__version__.split(".")[0]) > 1:
        pytest.skip("cv_bridge's compiled part does not load under NumPy 2")
    from cv_bridge import CvBridge
    from sensor_msgs.msg import Image

    message = Image(**{**vars(encodings.encode(SMOOTH, encoding)), "is_bigendian": 0})
    assert np.abs(CvBridge().imgmsg_to_cv2(message, "rgb8") - decode_raw(message).astype(int)).max() <= 1
