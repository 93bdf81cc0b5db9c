"""What real drivers do to their pictures and calibrations, for the soak to deal out."""

from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np

from msn_core import Lens
from msn_core.sensors.view import Array

_SOUND = Lens(640, 480, 965, 965, 319.5, 239.5)
LENSES = (
    _SOUND,
    _SOUND,
    replace(_SOUND, fx=1e-3, fy=1e-3),
    replace(_SOUND, cx=9000),
    replace(_SOUND, fx=1930, fy=1930, cx=639.5, cy=479.5),  # For twice the resolution.
    replace(_SOUND, distortion=(-90, 0, 0, 0, 0)),
)


def _patched(picture: Array, value: float) -> Array:
    patched = picture.copy()
    patched[8 : 8 + len(picture) // 12, 8 : 8 + len(picture) // 12] = value
    return patched


def _sparse(depth: Array) -> Array:
    sparse = np.zeros_like(depth)
    sparse[7::15, ::3] = depth[7::15, ::3]
    return sparse


def _wider(picture: Array) -> Array:
    return cv2.copyMakeBorder(picture[::2, ::2], *np.repeat(picture.shape[:2], 2) // 4, cv2.BORDER_REFLECT)  # type: ignore[call-overload]


DEFECTS: dict[str, tuple[Callable[[Array], Array], ...]] = {
    "rgb": (lambda rgb: _patched(rgb[..., 1].astype(np.uint16) * 4, 65535), lambda rgb: rgb // 40),
    "depth": (
        lambda depth: depth.astype(np.float32),
        lambda depth: depth * np.float32(1.0001),
        lambda depth: _patched(np.where(depth > 3000, np.inf, depth / 1000).astype(np.float32), -np.inf),
        lambda depth: _patched(depth, 150),
        lambda depth: (depth >> 5).astype(np.uint8),
        np.zeros_like,
        _sparse,
        _wider,
    ),
    "thermal": (
        lambda heat: _patched(heat, 65535),
        lambda heat: np.pad(heat[2:-2, 2:-2], 2),
        lambda heat: np.vstack([heat, heat[:2] ^ 0x5555]),  # Telemetry.
        _wider,
    ),
}
