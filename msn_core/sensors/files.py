"""Pictures in files and in compressed messages."""

import io
import logging
import os
import struct
import threading
import warnings
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from msn_core.errors import InputError
from msn_core.sensors.labels import as_levels, as_mask, palette_mask
from msn_core.sensors.prepare import MAX_SIDE, check_size
from msn_core.sensors.view import Array

# These would print their own line beside each of our errors. OpenCV's switch has moved between releases.
getattr(cv2.utils, "logging", cv2).setLogLevel(0)
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
logging.getLogger("tifffile").setLevel(logging.CRITICAL)
# Threads that swapped the warning filters at once could leave them swapped.
_WARNINGS_LOCK = threading.Lock()
_ORIENTATION_TAG = 274
# For each EXIF orientation, OpenCV's flip of the stored picture. From 5 on, it is transposed first.
_FLIPS = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}
_TIFF_MARKS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
# PNG's bit depth and colour type for each type and shape of pixel, and its number for the filter that we write.
_PNG_FORMS = {(f"uint{bits}", shape): (bits, kind) for bits in (8, 16) for shape, kind in (((), 0), ((3,), 2))}
_LESS_THE_ROW_ABOVE = 2
_CORRUPT = "the picture is corrupt or cut short"


class Stored(NamedTuple):
    """A picture as the sensor gave it, and what its file says of it."""

    picture: Array
    orientation: int = 1  # EXIF's number for how a viewer should turn it.
    lossy: bool = False
    indexed: bool = False  # Its colours came from a palette.

    @property
    def upright(self) -> Array:
        picture = cv2.transpose(self.picture) if self.orientation > 4 else self.picture
        return cv2.flip(picture, _FLIPS[self.orientation]) if self.orientation in _FLIPS else picture


def decode_stored(data: bytes | memoryview) -> Stored:
    """A JPEG, PNG, TIFF, BMP or WebP at its own bit depth. Colour is RGB, or RGBA if any of it is transparent."""
    if bytes(data[:4]) in _TIFF_MARKS and (unusual := _decode_unusual_tiff(data)):
        return unusual
    # Pillow reads the header alone, so a picture past the limit is refused before memory is taken.
    with _header(io.BytesIO(data)) as header:
        orientation = 1 if header.format == "TIFF" else _orientation(header)  # OpenCV turns a TIFF itself.
    check_size(*header.size)
    transparent = header.mode in ("RGBA", "LA", "PA") or "transparency" in header.info
    return Stored(_unpack(data, transparent), orientation, is_lossy(data), header.mode == "P")


@contextmanager
def _header(file: Path | io.BytesIO) -> Iterator[Image.Image]:
    try:
        with _WARNINGS_LOCK, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            with Image.open(file, formats=("JPEG", "PNG", "TIFF", "BMP", "WEBP", "PPM")) as header:
                yield header
    except Image.DecompressionBombError:
        raise InputError(f"the picture claims to be far larger than the limit of {MAX_SIDE}x{MAX_SIDE}") from None
    except Exception:  # Pillow's parsers raise many types on bad headers.
        raise InputError("not a JPEG, PNG, TIFF, BMP or WebP picture") from None


def _orientation(header: Image.Image) -> int:
    tagged = header.format == "TIFF" or header.info.get("exif")  # For a bare PNG, `getexif` would unpack the pixels.
    orientation = header.getexif().get(_ORIENTATION_TAG, 1) if tagged else 1
    return orientation if orientation in range(1, 9) else 1


def is_lossy(data: bytes | memoryview) -> bool:
    """Whether a file is a JPEG, or a WebP of the lossy sort."""
    return bytes(data[:2]) == b"\xff\xd8" or (bytes(data[8:12]) == b"WEBP" and b"VP8L" not in bytes(data[:4096]))


def decode_picture(data: bytes | memoryview) -> Array:
    """The picture in a message. As in ROS, EXIF does not turn it, or it would no longer fit its camera_info."""
    return decode_stored(data).picture


def _unpack(data: bytes | memoryview, transparent: bool) -> Array:
    plain = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION
    try:
        picture = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED if transparent else plain)
    except cv2.error:
        picture = None
    if picture is None:
        raise InputError(_CORRUPT)
    if picture.shape[2:] == (4,):
        return _without_hidden(cv2.cvtColor(picture, cv2.COLOR_BGRA2RGBA))
    return picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_BGR2RGB)


def _without_hidden(rgba: Array) -> Array:
    shown = rgba * (rgba[..., 3:] > 0)
    return shown if rgba[..., 3].min() < rgba[..., 3].max() else np.ascontiguousarray(shown[..., :3])


def _decode_unusual_tiff(data: bytes | memoryview) -> Stored | None:
    """Planes, floats and wide integers, which OpenCV misreads or Pillow refuses. None for any other TIFF."""
    import tifffile

    try:
        with tifffile.TiffFile(io.BytesIO(data)) as tiff:
            page = tiff.pages.first
            if page.dtype in (bool, np.uint8) or (page.dtype == np.uint16 and page.axes in ("YX", "YXS")):
                return None
            check_size(page.imagewidth, page.imagelength)
            if page.axes not in ("YX", "YXS", "SYX") or page.samplesperpixel > 4:
                raise InputError(f"the TIFF is shaped {page.shape}; save one picture of 1, 3 or 4 channels")
            if page.compression not in tifffile.TIFF.DECOMPRESSORS or page.predictor not in tifffile.TIFF.UNPREDICTORS:
                if page.axes == "SYX" or page.dtype == np.float16:
                    raise InputError("this TIFF's compression needs `pip install imagecodecs`; or save it with Deflate")
                return Stored(_unpack(data, transparent=False))
            picture = np.moveaxis(page.asarray(), 0, -1) if page.axes == "SYX" else page.asarray()
            orientation = int(page.tags.valueof(_ORIENTATION_TAG, 1))
    except InputError:
        raise
    except Exception:  # As Pillow's do.
        raise InputError(_CORRUPT) from None
    picture = np.ascontiguousarray(picture, np.float32 if picture.dtype.kind == "f" else None)
    picture = picture[..., [0, 0, 0, 1]] if picture.shape[2:] == (2,) else picture
    return Stored(_without_hidden(picture) if picture.shape[2:] == (4,) else picture, orientation)


def read_stored(path: Path) -> Stored:
    try:
        return decode_stored(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"cannot read {path}: {error}") from None


def read_picture(path: Path, scene: Iterable[Path] = ()) -> Array:
    """Upright, as a viewer shows it, or turned with the other files of its `scene`."""
    return read_in_scene(path, scene).upright


def read_in_scene(path: Path, scene: Iterable[Path], *, drawn: bool = False) -> Stored:
    """Where EXIF turns another file of the scene, one that was stored the same way round turns with it.

    What was `drawn` over a viewer's picture is upright unless its shape shows otherwise.
    """
    stored = read_stored(path)
    for other in scene if stored.orientation == 1 else ():
        if other == path or not _may_turn(other) or (lead := read_stored(other)).orientation == 1:
            continue
        # Positive if both are wide or both are tall.
        alike = np.prod([np.sign(one.picture.shape[1] - one.picture.shape[0]) for one in (lead, stored)])
        if lead.orientation > 4 and alike:
            return stored._replace(orientation=lead.orientation) if alike > 0 else stored
        if not drawn:
            raise InputError(
                f"EXIF turns {other} but not {path}, and their shapes do not show whether they line up; "
                "save both upright, with no EXIF orientation"
            )
    return stored


def _may_turn(path: Path) -> bool:
    """From the header alone. A damaged file is reported when it is itself wanted."""
    try:
        with _header(path) as header:
            return _orientation(header) != 1
    except InputError:
        return path.suffix.lower() in (".tif", ".tiff")  # Pillow refuses some that are sound.


def read_mask(path: Path, scene: Iterable[Path] = ()) -> Array:
    """A mask as 0 to 255, whether it was saved as 0/1, 0/255, class numbers, colours, a palette or 16 bits."""
    stored = read_in_scene(path, scene, drawn=True)
    if stored.indexed:
        with Image.open(path) as image:
            palette = np.resize(np.array(image.getpalette()), (256, 3))
            if (mask := palette_mask(np.array(image), palette)) is not None:
                return stored._replace(picture=mask).upright
    return as_mask(stored.upright, lossy=stored.lossy)


def read_map(path: Path) -> Array:
    """A model's probabilities as 0 to 255. Unlike a mask, a faint one stays faint."""
    return as_levels(read_picture(path))


def write_png(path: Path, picture: Array) -> None:
    """Write a grey or RGB picture of 8 or 16 bits. OpenCV's writer takes five times as long over a mask."""
    from isal import isal_zlib  # The node writes none.

    height, width = picture.shape[:2]
    rows = np.ascontiguousarray(picture, picture.dtype.newbyteorder(">")).view(np.uint8).reshape(height, -1)
    filtered = np.full((height, 1 + rows.shape[1]), _LESS_THE_ROW_ABOVE, np.uint8)
    filtered[0, 1:], filtered[1:, 1:] = rows[0], rows[1:] - rows[:-1]
    header = struct.pack(">IIBB3x", width, height, *_PNG_FORMS[picture.dtype.name, picture.shape[2:]])
    chunks = ((b"IHDR", header), (b"IDAT", isal_zlib.compress(filtered.data, 1)), (b"IEND", b""))
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(png_chunk(*chunk) for chunk in chunks))


def png_chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
