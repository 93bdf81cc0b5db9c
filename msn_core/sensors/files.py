"""Pictures in files and in compressed messages."""

import io
import threading
import warnings
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from msn_core.errors import InputError
from msn_core.sensors.prepare import MAX_SIDE, check_size
from msn_core.sensors.view import Array

# OpenCV would print its own line beside each of our errors. Its switch has moved between releases.
getattr(cv2.utils, "logging", cv2).setLogLevel(0)
# Threads that swapped the warning filters at once could leave them swapped.
_WARNINGS_LOCK = threading.Lock()


def decode_picture(data: bytes | memoryview) -> Array:
    """A JPEG, PNG, TIFF, BMP or WebP at its own bit depth, with colour in RGB order."""
    try:
        # Pillow reads the header alone, so a picture past the limit is refused before memory is taken.
        with _WARNINGS_LOCK, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            size = Image.open(io.BytesIO(data), formats=("JPEG", "PNG", "TIFF", "BMP", "WEBP", "PPM")).size
    except Image.DecompressionBombError:
        raise InputError(f"the picture claims to be far larger than the limit of {MAX_SIDE}x{MAX_SIDE}") from None
    except Exception:  # Pillow's parsers raise many types on bad headers.
        raise InputError("not a JPEG, PNG, TIFF, BMP or WebP picture") from None
    check_size(*size)
    try:
        picture = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH)
    except cv2.error:
        picture = None
    if picture is None:
        raise InputError("the picture is corrupt or cut short")
    return picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_BGR2RGB)


def read_picture(path: Path) -> Array:
    try:
        return decode_picture(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"cannot read {path}: {error}") from None


def read_mask(path: Path) -> Array:
    """A mask as 0 to 255, whether it was saved as 0/1, 0/255, 16 bits or three channels."""
    mask = read_picture(path)
    if mask.ndim == 3:
        mask = mask.max(2)
    top = mask.max()
    if top <= 1:
        return (mask * 255).astype(np.uint8)
    return mask.astype(np.uint8, copy=False) if top <= 255 else (mask // 257).astype(np.uint8)


def write_png(path: Path, picture: Array) -> None:
    """Write a grey or RGB picture."""
    path.write_bytes(cv2.imencode(".png", picture if picture.ndim == 2 else picture[..., ::-1])[1].tobytes())
