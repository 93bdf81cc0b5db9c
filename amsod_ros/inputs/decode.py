"""Image messages to arrays. Any message gives a picture, or an InputError that says why not.

Messages are read by their field names alone, so rclpy's and rosbags' both work.
"""

import re
import struct
from typing import Any

import cv2
import numpy as np

from msn_core.errors import InputError
from msn_core.sensors.depth import rescale
from msn_core.sensors.files import decode_picture, is_lossy
from msn_core.sensors.prepare import check_picture, check_size, handling
from msn_core.sensors.view import Array

# Encoding: (sample type, samples in a pixel, OpenCV conversion to RGB or None).
_LAYOUTS: dict[str, tuple[str, int, int | None]] = {
    "yuv422": ("u1", 2, cv2.COLOR_YUV2RGB_UYVY),
    "uyvy": ("u1", 2, cv2.COLOR_YUV2RGB_UYVY),
    "yuv422_yuy2": ("u1", 2, cv2.COLOR_YUV2RGB_YUY2),
    "yuyv": ("u1", 2, cv2.COLOR_YUV2RGB_YUY2),
    "nv12": ("u1", 1, cv2.COLOR_YUV2RGB_NV12),
    "nv21": ("u1", 1, cv2.COLOR_YUV2RGB_NV21),
    "16sc1": ("i2", 1, None),
    "32sc1": ("i4", 1, None),
    "32fc1": ("f4", 1, None),
    "64fc1": ("f8", 1, None),
}
# ROS names a Bayer pattern by its first two rows, and OpenCV by its second and third.
_BAYER = {
    "rggb": cv2.COLOR_BayerBG2RGB,
    "bggr": cv2.COLOR_BayerRG2RGB,
    "gbrg": cv2.COLOR_BayerGR2RGB,
    "grbg": cv2.COLOR_BayerGB2RGB,
}
for _bits, _type in ((8, "u1"), (16, "u2")):
    _LAYOUTS |= {
        f"mono{_bits}": (_type, 1, None),
        f"rgb{_bits}": (_type, 3, None),
        f"rgba{_bits}": (_type, 4, None),
        f"bgr{_bits}": (_type, 3, cv2.COLOR_BGR2RGB),
        f"bgra{_bits}": (_type, 4, cv2.COLOR_BGRA2RGB),
        f"{_bits}uc1": (_type, 1, None),
        f"{_bits}uc3": (_type, 3, cv2.COLOR_BGR2RGB),  # OpenCV's own types hold OpenCV's order.
        f"{_bits}uc4": (_type, 4, cv2.COLOR_BGRA2RGB),
        **{f"bayer_{pattern}{_bits}": (_type, 1, code) for pattern, code in _BAYER.items()},
    }

_DEPTH_HEADER = struct.Struct("<iff")
_OTHER_CODECS = re.compile(r"rvl|zstd|h\.?26[45]|hevc|theora|vp[89]|av1|ffmpeg")


def decode_message(kind: str, message: Any, scale: float = 0.0) -> Array:
    """An Image or CompressedImage as `msn_core` takes it."""
    picture = decode_raw(message) if hasattr(message, "encoding") else decode_compressed(message)
    return for_camera(kind, picture, scale, lossy=came_lossy(message))


def came_lossy(message: Any) -> bool:
    return not hasattr(message, "encoding") and is_lossy(memoryview(message.data))


def for_camera(kind: str, picture: Array, scale: float, *, lossy: bool = False) -> Array:
    """Check that a picture suits its kind of camera. `scale` is metres for each unit of depth, or 0 for the usual.

    A lossy codec smears distances across edges and into holes, so its depth stays in 8 bits, which are never metric.
    """
    picture = handling(kind).trim(check_picture(kind, picture))
    return rescale(picture, scale) if scale and not lossy else picture


def stamp_seconds(header: Any) -> float:
    return header.stamp.sec + header.stamp.nanosec / 1e9


def decode_raw(message: Any) -> Array:
    encoding, width, height, step = message.encoding.lower(), message.width, message.height, message.step
    if encoding not in _LAYOUTS:
        raise InputError(
            f"unknown encoding {message.encoding[:40]!r}; publish rgb8, bgr8, mono8, mono16, 16UC1 or 32FC1"
        )
    check_size(width, height)
    sample, channels, conversion = _LAYOUTS[encoding]
    dtype = np.dtype((">" if message.is_bigendian else "<") + sample)
    planar = encoding.startswith("nv")
    if ((planar or channels == 2) and width % 2) or (planar and height % 2):
        raise InputError(f"{encoding} needs an even size, not {width}x{height}")
    rows, row_bytes = height * 3 // 2 if planar else height, width * channels * dtype.itemsize
    if planar and step * height == len(message.data) and step * 2 == width * 3:
        step = width  # Some drivers give the buffer's size over its height.
    if step < row_bytes:
        raise InputError(f"step is {step}, but a row of {width} {encoding} pixels takes {row_bytes} bytes")
    if len(message.data) < step * rows:
        raise InputError(f"the data is {len(message.data)} bytes, but {rows} rows with step {step} take {step * rows}")
    lines = np.frombuffer(message.data, np.uint8, step * rows).reshape(rows, step)[:, :row_bytes]
    picture = np.ascontiguousarray(lines).view(dtype).astype(dtype.newbyteorder("="), copy=False)
    picture = picture.reshape(rows, width, channels) if channels > 1 else picture
    return picture if conversion is None else cv2.cvtColor(picture, conversion)


def decode_compressed(message: Any) -> Array:
    form, data = message.format.lower(), memoryview(message.data)
    if codec := _OTHER_CODECS.search(form):
        raise InputError(f"{codec[0]} is not supported; unpack it with `ros2 run image_transport republish`")
    if not len(data):
        raise InputError("the message is empty, as when 16-bit pictures are sent as JPEG; use compressedDepth or PNG")
    if "compresseddepth" not in form:
        picture = decode_picture(data)
        # image_transport turns colour into OpenCV's order for JPEG and PNG, but packs a TIFF as it comes.
        if form.startswith("rgb") and form.rstrip().endswith("tiff compressed") and picture.ndim == 3:
            return np.ascontiguousarray(picture[..., ::-1])
        # It packs a Bayer mosaic as if it were grey.
        mosaic = _LAYOUTS.get(form.partition(";")[0]) if form.startswith("bayer") and picture.ndim == 2 else None
        return cv2.cvtColor(picture, mosaic[2]) if mosaic and mosaic[2] and picture.dtype.kind == "u" else picture
    values = decode_picture(data[_DEPTH_HEADER.size :])
    if not form.startswith("32fc1"):
        return values
    _, a, b = _DEPTH_HEADER.unpack(data[: _DEPTH_HEADER.size])
    with np.errstate(all="ignore"):
        return np.where(values > 0, np.float32(a) / (values.astype(np.float32) - np.float32(b)), np.float32(np.nan))
