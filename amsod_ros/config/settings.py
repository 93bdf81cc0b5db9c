"""The node's parameters as checked values. It knows nothing of rclpy, so the offline commands share it."""

import difflib
import importlib
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, fields
from functools import partial
from pathlib import Path
from typing import Any

from amsod_ros.config.spec import Spec, read_numbers
from msn_core.errors import InputError
from msn_core.modalities import COLOUR, USUAL_KINDS, Kind, parse_subset
from msn_core.model.checkpoint import Checkpoint
from msn_core.objects.options import Options
from msn_core.objects.workspace import Workspace
from msn_core.runtime.auto import is_auto
from msn_core.runtime.select import check_device
from msn_core.sensors.calibration import Placement
from msn_core.sensors.files import read_mask
from msn_core.sensors.ignore import IgnoreMask
from msn_core.sensors.intrinsics import Intrinsics
from msn_core.sensors.lens import Lens

TRANSPORTS = ("raw", "compressed", "compressedDepth")
_TOPIC = re.compile(r"(~/|/)?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", re.ASCII)

# What each file held when it was read, by the parameter that names it and its path.
Files = dict[tuple[str, str], Any]


def _topic(value: Any) -> str:
    if not isinstance(value, str) or not _TOPIC.fullmatch(value.strip()) or len(value) > 200:
        raise InputError(f"must be a topic name such as /camera/color/image_raw, not {value!r}")
    return value.strip()


def _frame(value: Any) -> str:
    if not isinstance(value, str) or len(value.split()) > 1:
        raise InputError(f"must be a TF frame such as base_link, or empty, not {value!r}")
    return value.strip().removeprefix("/")


def base_topic(topic: str) -> str:
    """An image topic without its transport's name."""
    return re.sub(r"/compressed(Depth)?$", "", topic)


def is_rectified(topic: str) -> bool:
    """By a whole word in the last two parts of its name, as in image_rect_color, rect/image and imageRectified."""
    words = re.findall(r"[A-Z]?[a-z]+", "/".join(base_topic(topic).split("/")[-2:]))
    return any(word.lower() in ("rect", "rectified", "undistorted") for word in words)


def load_message_filters() -> Any:
    try:
        return importlib.import_module("message_filters")
    except ImportError:
        raise InputError(
            "sync.policy needs message_filters: apt install ros-$ROS_DISTRO-message-filters, or use nearest"
        ) from None


def _parameter(*arguments: Any, **options: Any) -> Any:
    return field(metadata={"spec": Spec(*arguments, **options)})


@dataclass(frozen=True)
class CameraSettings:
    kind: Kind
    topic: str = _parameter("{camera}/image_raw", "The image topic. A camera_info beside it is used too.", parse=_topic)
    transport: str = _parameter("raw", "How the pictures travel. Its name is added to the topic.", choices=TRANSPORTS)
    time_offset: float = _parameter(
        0.0, "Seconds added to its stamps, which are then trusted. 0 measures.", (-4e9, 4e9)
    )
    pose: tuple[float, ...] = _parameter(
        "", "Its optical frame in the colour camera's: x, y, z (m), roll, pitch, yaw (rad).", parse=read_numbers
    )
    homography: tuple[float, ...] = _parameter(
        "", "Nine numbers that take its pixels to colour pixels.", parse=read_numbers
    )
    info_file: str = _parameter("", "A ROS calibration file to use in place of camera_info.")
    ignore_mask: str = _parameter("", "A picture that is white where the camera sees the robot itself.")
    scale: float = _parameter(
        0.0, "Metres for each unit. 0 means millimetres in integers and metres in floats.", (0, 1000)
    )

    @property
    def image_topic(self) -> str:
        return self.base_topic if self.actual_transport == "raw" else f"{self.base_topic}/{self.actual_transport}"

    @property
    def actual_transport(self) -> str:
        """A topic that ends in a transport's name needs no `transport`."""
        return next((name for name in TRANSPORTS[1:] if self.topic.endswith(f"/{name}")), self.transport)

    @property
    def base_topic(self) -> str:
        return base_topic(self.topic)

    @property
    def source(self) -> tuple[Kind, str, float]:
        """If this changes, what was learnt about the camera no longer holds."""
        return self.kind, self.image_topic, self.time_offset

    def placement(self, camera: str, files: Files) -> Placement:
        ignore = self._held(camera, files, "ignore_mask", lambda path: IgnoreMask(read_mask(path)))
        intrinsics = self.intrinsics(camera, files)
        lens = Lens.of(intrinsics, rectified=is_rectified(self.topic)) if intrinsics else None
        return Placement(lens, self.pose, self.homography, ignore=ignore, in_metres=bool(self.scale))

    def intrinsics(self, camera: str, files: Files) -> Intrinsics | None:
        return self._held(camera, files, "info_file", _read_intrinsics)

    def _held(self, camera: str, files: Files, parameter: str, read: Callable[[Path], Any]) -> Any:
        path = getattr(self, parameter)
        if path and (f"{camera}.{parameter}", path) not in files:
            files[f"{camera}.{parameter}", path] = read(Path(path).expanduser())
        return files.get((f"{camera}.{parameter}", path))


def _read_intrinsics(path: Path) -> Intrinsics:
    """Checked both ways, since a remapping decides later whether the pictures are rectified."""
    for rectified in (False, True):
        Lens.from_file(path, rectified=rectified)
    return Intrinsics.from_file(path)


@dataclass(frozen=True)
class SyncSettings:
    policy: str = _parameter("nearest", "How frames are matched in time.", choices=("nearest", "message_filters"))
    max_lag: float = _parameter(0.5, "Stamps further off than this many seconds are paired by arrival.", (0.01, 5))
    slop: float = _parameter(0.0, "For message_filters: seconds that a set may span. 0 fits the rates.", (0, 5))
    queue_size: int = _parameter(30, "For message_filters: frames kept for each camera.", (1, 100))


@dataclass(frozen=True)
class WorkspaceSettings(Workspace):
    crop: tuple[float, ...] = _parameter(
        "", "Left, top, width, height, as fractions of the picture. The network sees only this.", parse=read_numbers
    )
    min_depth: float = _parameter(0.0, "Leave out objects that are nearer than this many metres.", (0, 1000))
    max_depth: float = _parameter(0.0, "Leave out objects that are further, in metres. 0 is no limit.", (0, 1000))
    min_size: float = _parameter(0.0, "Leave out objects whose longest side is shorter, in metres.", (0, 1000))
    max_size: float = _parameter(0.0, "Leave out objects whose longest side is longer. 0 is no limit.", (0, 1000))


@dataclass(frozen=True)
class Settings:
    cameras: dict[str, CameraSettings]
    placements: dict[str, Placement]
    intrinsics: dict[str, Intrinsics]  # Of the cameras with an info_file.
    sync: SyncSettings
    workspace: WorkspaceSettings
    active_modalities: tuple[str, ...] = _parameter([], "The cameras to use. An empty list pauses.")
    model: str = _parameter("auto", "auto, fast, balanced, accurate, or the path of a checkpoint.")
    device: str = _parameter("auto", "auto, cpu, cuda or cuda:N.", parse=lambda value: check_device(str(value)))
    threads: int = _parameter(0, "The network's threads on a CPU. 0 follows the affinity and CPU quota.", (0, 1024))
    autostart: bool = _parameter(True, "Configure and activate at the start. false waits for a lifecycle manager.")
    require_all: bool = _parameter(False, "Publish nothing unless every active camera is in the set.")
    target_fps: float = _parameter(0.0, "Use the most accurate cameras that hold this rate. 0 uses all.", (0, 1000))
    max_fps: float = _parameter(0.0, "The most masks a second. 0 is no limit.", (0, 1000))
    threshold: float = _parameter(0.5, "The probability above which the overlay and objects count a pixel.", (0, 1))
    min_area: float = _parameter(0.001, "The least share of the picture that an object covers.", (0, 1))
    smoothing: float = _parameter(Options.smoothing, "The last mask's greatest share in the next. 0 is off.", (0, 1))
    continuous: bool = _parameter(True, "Give a result for every frame. false waits for saliency/trigger.")
    target_frame: str = _parameter(
        "", "The TF frame of poses, markers and points. Empty is the camera's.", parse=_frame
    )
    frame_axes: str = _parameter(
        "optical", "The axes of a camera frame that has no `optical` in its name.", choices=("optical", "x_forward")
    )
    overlay_size: int = _parameter(640, "The overlay's longest side at most, in pixels.", (64, 8192))
    overlay_fps: float = _parameter(15.0, "The most overlays a second. 0 is no limit.", (0, 1000))

    @property
    def options(self) -> Options:
        return Options(self.threshold, self.min_area, self.smoothing, self.workspace)


Kinds = Mapping[str, Kind]


def cameras_of(values: Mapping[str, Any]) -> Kinds:
    """The usual three cameras, and any further ones of the model that `values` name.

    Raises:
        ModelError: The model cannot be opened.
    """
    model = values.get("model")
    named = isinstance(model, str) and not is_auto(model)
    return USUAL_KINDS | (Checkpoint.open(str(model).strip()).config.cameras if named else {})


def specs_for(kinds: Kinds) -> dict[str, Spec]:
    """Every parameter by its dotted name, with these cameras."""
    specs = dict(_specs(Settings)) | dict(_specs(SyncSettings, "sync.")) | dict(_specs(WorkspaceSettings, "workspace."))
    specs["active_modalities"] = specs["active_modalities"]._replace(
        default=list(kinds), parse=partial(parse_subset, known=list(kinds))
    )
    for camera, kind in kinds.items():
        specs |= {name: spec for name, spec in _specs(CameraSettings, f"{camera}.") if name not in _fixed(camera, kind)}
    return specs


def _specs(section: type, prefix: str = "") -> Iterator[tuple[str, Spec]]:
    for found in fields(section):
        if spec := found.metadata.get("spec"):
            camera = re.sub(r"\W", "_", prefix[:-1])
            default = spec.default.format(camera=camera) if isinstance(spec.default, str) else spec.default
            yield prefix + found.name, spec._replace(default=default)


def _fixed(camera: str, kind: Kind) -> dict[str, Any]:
    """What is no parameter: the others are placed against the colour camera, and only depth has units."""
    fixed: dict[str, Any] = {"pose": (), "homography": ()} if camera == COLOUR else {}
    fixed |= {"kind": kind} if kind == "depth" else {"kind": kind, "scale": 0.0}
    return {f"{camera}.{name}": value for name, value in fixed.items()}


SPECS = specs_for(USUAL_KINDS)


def make_settings(values: Mapping[str, Any], kinds: Kinds = USUAL_KINDS, files: Files | None = None) -> Settings:
    """Check parameter values by their dotted names. Those not given take their defaults.

    A file that is in `files` is not read again, and one that is read is added to it.
    """
    specs = specs_for(kinds)
    for name in values:
        if name not in specs:
            raise InputError(unknown_parameter(name, specs))
    read = {name: value for camera in kinds.items() for name, value in _fixed(*camera).items()}
    for name, spec in specs.items():
        try:
            read[name] = spec.read(values.get(name, spec.default))
        except InputError as error:
            raise InputError(f"{name}: {error}") from None

    def group(prefix: str) -> dict[str, Any]:
        return {name.rpartition(".")[2]: value for name, value in read.items() if name.rpartition(".")[0] == prefix}

    cameras, placements = {name: CameraSettings(**group(name)) for name in kinds}, {}
    files = {} if files is None else files
    for name, camera in cameras.items():
        try:
            placements[name] = camera.placement(name, files)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
    intrinsics = {name: found for name, camera in cameras.items() if (found := camera.intrinsics(name, files))}
    return Settings(
        cameras,
        placements,
        intrinsics,
        SyncSettings(**group("sync")),
        WorkspaceSettings(**group("workspace")),
        **group(""),
    )


def unknown_parameter(name: str, specs: Mapping[str, Spec]) -> str:
    close = difflib.get_close_matches(name, specs, 1)
    return f"unknown parameter {name!r}" + (f"; did you mean {close[0]}?" if close else "")
