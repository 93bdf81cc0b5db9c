"""What a camera_info message or a calibration file says, and the lens that follows from it."""

import re
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from msn_core.errors import InputError


class Intrinsics(NamedTuple):
    """As in `sensor_msgs/CameraInfo`. `window` is its region of interest: left, top, width and height."""

    width: int
    height: int
    k: tuple[float, ...]
    p: tuple[float, ...] = ()
    distortion: tuple[float, ...] = ()
    model: str = ""
    window: tuple[int, int, int, int] = (0, 0, 0, 0)
    binning: tuple[int, int] = (1, 1)

    @classmethod
    def from_file(cls, path: Path) -> "Intrinsics":
        """Read the YAML that ROS's camera_calibration writes, also with OpenCV's header and tags."""
        info = _read_yaml(path)
        try:
            k = _numbers(info["camera_matrix"])
            p, distortion = (_numbers(info.get(name)) for name in ("projection_matrix", "distortion_coefficients"))
            size, model = (int(info["image_width"]), int(info["image_height"])), info.get("distortion_model")
        except (LookupError, TypeError, ValueError, OverflowError, AttributeError):
            raise InputError(
                f"{path} needs image_width, image_height and camera_matrix, as in a ROS calibration"
            ) from None
        if len(k) != 9 or len(p) not in (0, 12):
            raise InputError(f"{path}: camera_matrix has 9 numbers and projection_matrix 12, not {len(k)} and {len(p)}")
        return cls(*size, k, p, distortion, str(model or ""))

    @property
    def calibrated(self) -> bool:
        """Drivers send zeros for a camera that never was."""
        return bool(self.width and self.height and any(self.k[:1] + self.p[:1]))

    def lens_fields(self, *, rectified: bool) -> dict[str, Any]:
        """A rectified picture has no distortion left, and follows P. So does one whose driver fills in only P."""
        by_p = any(self.p[:1]) and (rectified or not self.k[0])
        fx, fy, cx, cy = (self.p[i] for i in (0, 5, 2, 6)) if by_p else (self.k[i] for i in (0, 4, 2, 5))
        left, top, width, height = self.window if all(self.window[2:]) else (*self.window[:2], self.width, self.height)
        # Binning that keeps the picture's shape is only another resolution.
        across, down = (max(step, 1) / max(min(self.binning), 1) for step in self.binning)
        fields: dict[str, Any] = {
            "width": round(width / across),
            "height": round(height / down),
            "fx": fx / across,
            "fy": fy / down,
            "cx": (cx - left) / across + (1 / across - 1) / 2,
            "cy": (cy - top) / down + (1 / down - 1) / 2,
            "cropped": (width, height) != (self.width, self.height) and 0 < cx < self.width and 0 < cy < self.height,
        }
        distorts = any(self.distortion) or (self.model == "equidistant" and self.distortion)
        if distorts and not (rectified or by_p):
            fields |= {"distortion": self.distortion, "model": self.model or "plumb_bob"}
        return fields


def _numbers(matrix: Any) -> tuple[float, ...]:
    return tuple(map(float, matrix["data"] if isinstance(matrix, dict) else matrix or ()))


def _read_yaml(path: Path) -> Any:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", "replace")
    # A calibration holds no prose, so any kind of blank means a space.
    text = re.sub(r"[^\S\r\n]", " ", re.sub(r"%YAML:\S*|!!opencv-matrix|\u200b", "", text).expandtabs(2))
    try:
        return yaml.safe_load(text)
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
