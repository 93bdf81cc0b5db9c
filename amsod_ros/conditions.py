"""Every state that a camera or the model can be in. docs/troubleshooting.md has the fix for each fault.

Code decides by a finding's condition and facts. Only the log, the diagnostics and `amsod doctor` use its sentence.
"""

from collections.abc import Mapping
from enum import Enum, IntEnum
from typing import Any, NamedTuple


class Level(IntEnum):
    OK = 0
    WARN = 1
    ERROR = 2


OK, WARN, ERROR = Level
_OFFSET = "clock offset: {topic} is stamped {seconds:.2f} s {side} {reference}; "
_SET_OFFSET = "; if its clock is off by a fixed amount, set {camera}.time_offset to {time_offset:.2f}"
_FIX = "correct {camera}.time_offset, or raise sync.max_lag if it is delivered late"
_UNALIGNED = "{camera} ({frame}) may not line up with {reference} ({reference_frame}); "


class Condition(Enum):
    """A level, and the sentence that the facts go into."""

    RECEIVING = OK, "receiving {topic}"
    WAITING = OK, "waiting for {topic}"
    NO_PUBLISHER = WARN, "no publisher on {topic} (similar topics: {similar}); start the camera or set {camera}.topic"
    WRONG_TYPE = WARN, "{topic} carries {found}, not {wanted}; check {camera}.topic and {camera}.transport"
    NO_DATA = (
        WARN,
        "no data on {topic}, though it has a publisher; if that is in another container or another user's, "
        "shared memory is not getting through: share /dev/shm (--ipc=host) or set FASTDDS_BUILTIN_TRANSPORTS=UDPv4",
    )
    STOPPED = WARN, "no data on {topic}: the camera has stopped"
    UNDECODABLE = WARN, "skipping undecodable frames on {topic}: {cause}"
    FROZEN = WARN, "{topic} is frozen: it repeats one picture while another camera's scene moves; it is {use}"
    NO_DEPTH = WARN, "no valid depth on {topic}: it is covered, or all is too near or too far; it is {use}"
    UNSTAMPED = WARN, "the stamps on {topic} stand still (clock offset {offset:.2f} s); pairing by arrival time"
    LATE = WARN, _OFFSET + "trusting its stamps" + _SET_OFFSET
    WRONG_CLOCK = WARN, _OFFSET + "pairing by arrival time" + _SET_OFFSET
    UNMATCHED = (
        WARN,
        "{topic} is not in use: no frame of it matches {reference} in time (offset {offset:.2f} s); " + _FIX,
    )
    BAD_INFO = WARN, "ignoring the camera_info of {camera}: {cause}"
    POSE_UNUSED = WARN, "{camera}.pose has no effect until both {camera} and {reference} have a camera_info"
    NO_POSE = OK, "{camera} is taken to sit where {reference} does; set {camera}.pose for an exact fit"
    UNALIGNED_DEPTH = (
        WARN,
        _UNALIGNED + "turn on the driver's alignment (RealSense: align_depth.enable, Orbbec: depth_registration), "
        "or publish camera_info for both",
    )
    UNALIGNED = (
        WARN,
        _UNALIGNED + "use the driver's alignment if it has one, set {camera}.homography, "
        "or give both a camera_info and set {camera}.pose",
    )

    NO_LENS = (
        WARN,
        "objects have no positions: {camera} has no usable camera_info; publish one or set {camera}.info_file",
    )
    NOT_METRIC = WARN, "objects have no positions from {camera}: {cause}; send raw depth, or check {camera}.scale"

    UNCONFIGURED = OK, "unconfigured"
    INACTIVE = OK, "inactive"
    PAUSED = OK, "paused: active_modalities is empty"
    STARTING = OK, "waiting for cameras"
    RUNNING = OK, "using {cameras}"
    IDLE = OK, "idle: the network runs {when}"
    NOT_IN_MODEL = WARN, "this model was not trained for {cameras}, which is left out"
    STRAYS = WARN, "leaving out {cameras}, whose view is wider or narrower than {reference}'s; align or calibrate them"
    REFUSED = ERROR, "{cause}; still running {model}"
    FAILED = ERROR, "inference failed, and will be tried again: {cause}"
    STUCK = ERROR, "one inference has taken over {seconds:g} s; check the device"
    INCOMPLETE = ERROR, "no masks: require_all is set, and not every camera is in step"
    NO_CAMERA = ERROR, "no masks: no camera is usable"

    ALL_HOLD = OK, "all usable cameras hold {target:g} masks/s"
    CHOSEN = OK, "{cameras} is the most accurate choice that holds {target:g} masks/s ({usable} would give {fps:.0f})"
    CHOSEN_IN_DARK = OK, "{cameras} is the most accurate choice that holds {target:g} masks/s while {dark} is dark"
    TOO_SLOW = WARN, "no cameras hold {target:g} masks/s; {cameras} comes closest, at about {fps:.0f}"

    PLACED = OK, "objects are placed in {target}"
    NO_EXTRINSICS = (
        WARN,
        "no transform from {source} to {target} ({cause}), so {camera} is taken to sit at the latter; "
        "publish it on TF or set {camera}.pose",
    )
    NO_TRANSFORM = ERROR, "no transform from {source} to {target} ({cause}), so objects have no places"
    NO_TF2 = ERROR, "target_frame {target} needs tf2_msgs: apt install ros-$ROS_DISTRO-tf2-msgs"

    def of(self, **facts: Any) -> "Finding":
        return Finding(self, facts)


class Finding(NamedTuple):
    condition: Condition
    facts: Mapping[str, Any]

    @property
    def level(self) -> Level:
        return self.condition.value[0]

    @property
    def sentence(self) -> str:
        """A tuple of names is written with commas."""
        facts = {
            name: ",".join(fact) or "none" if isinstance(fact, tuple) else fact for name, fact in self.facts.items()
        }
        return self.condition.value[1].format(**facts)


class Report(NamedTuple):
    """One status on /diagnostics."""

    finding: Finding
    values: Mapping[str, str] = {}
