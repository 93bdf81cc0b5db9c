"""Writes an RGB picture in each ROS encoding, from the encodings' definitions."""

from types import SimpleNamespace

import cv2
import numpy as np

PLAIN = [f"{order}{bits}" for order in ("rgb", "bgr", "rgba", "bgra") for bits in (8, 16)]
YUV = ["yuv422", "uyvy", "yuv422_yuy2", "yuyv", "nv12", "nv21"]
BAYER = [f"bayer_{pattern}{bits}" for pattern in ("rggb", "bggr", "gbrg", "grbg") for bits in (8, 16)]
COLOUR = [*PLAIN, "8UC3", "8UC4", *YUV, *BAYER]


def _samples(rgb, encoding):
    planes = dict(zip("rgb", rgb.transpose(2, 0, 1), strict=True), a=np.full(rgb.shape[:2], 255, np.uint8))
    if encoding in YUV:
        y, u, v = cv2.transform(
            rgb, np.array([[0.257, 0.504, 0.098, 16], [-0.148, -0.291, 0.439, 128], [0.439, -0.368, -0.071, 128]])
        ).transpose(2, 0, 1)
        if encoding.startswith("nv"):
            chroma = np.stack([u[::2, ::2], v[::2, ::2]][:: 1 if encoding == "nv12" else -1], 2)
            return np.vstack([y, chroma.reshape(len(chroma), -1)])
        chroma = np.stack([u[:, ::2], v[:, ::2]], 2).reshape(y.shape)
        return np.stack([y, chroma] if encoding in ("yuyv", "yuv422_yuy2") else [chroma, y], 2)
    name = {"8UC3": "bgr", "8UC4": "bgra"}.get(encoding, encoding.rstrip("168"))
    if name.startswith("bayer"):
        samples = np.empty(rgb.shape[:2], np.uint8)
        for index, colour in enumerate(name[-4:]):
            samples[index // 2 :: 2, index % 2 :: 2] = planes[colour][index // 2 :: 2, index % 2 :: 2]
    else:
        samples = np.stack([planes[colour] for colour in name], 2)
    return samples.astype(np.uint16) * 256 + 100 if encoding.endswith("16") else samples


def message(samples, encoding, size=None, padding=0, big_endian=False):
    rows = (
        samples.astype(samples.dtype.newbyteorder(">" if big_endian else "<")).reshape(len(samples), -1).view(np.uint8)
    )
    rows = np.pad(rows, ((0, 0), (0, padding)), constant_values=77)
    width, height = size or samples.shape[1::-1]
    return SimpleNamespace(
        encoding=encoding, width=width, height=height, step=rows.shape[1], is_bigendian=big_endian, data=rows.tobytes()
    )


def encode(rgb, encoding, **options):
    return message(np.ascontiguousarray(_samples(rgb, encoding)), encoding, rgb.shape[1::-1], **options)
