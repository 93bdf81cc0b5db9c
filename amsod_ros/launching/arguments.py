"""Checks the launch arguments and works out what to start. It needs no ROS."""

import difflib
import posixpath
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from amsod_ros.parameter_file import NODE_NAME, NoSectionError, parameters_for_node
from msn_core.errors import InputError

RESPAWN_SECONDS = 2.0
_TRUTH = {"true": True, "false": False}
_LOG_LEVELS = {name: name for name in ("debug", "info", "warn", "error", "fatal")} | {"warning": "warn"}
_RVIZ = {"true": "msn.rviz", "3d": "msn_3d.rviz", "false": None}
_NAME = r"[A-Za-z_][A-Za-z0-9_]*"

# These set the parameter of their name, and only when given.
_SWITCHES = {
    "require_all": "true publishes nothing unless every active camera is in the set.",
    "autostart": "false leaves the node unconfigured, for a lifecycle manager to drive.",
    "use_sim_time": "true follows /clock.",
}
_VALUES = {
    "active_modalities": "The cameras to use, such as [rgb,thermal].",
    "model": "auto, fast, balanced, accurate, or the path of a checkpoint.",
    "device": "auto, cpu, cuda or cuda:N.",
    "threads": "The CPU threads for the network.",
    "target_fps": "Use the most accurate cameras that hold this rate.",
    "rgb_topic": "The colour image topic.",
    "depth_topic": "The depth image topic.",
    "thermal_topic": "The thermal image topic.",
}
ARGUMENTS = {
    "preset": "Topics for known drivers, such as realsense,lepton. realsense@/front/d435 names the driver's namespace.",
    "params_file": "A YAML file of parameters, such as `amsod doctor` or `ros2 param dump` prints.",
    **_VALUES,
    **_SWITCHES,
    "namespace": "The namespace of the node, its topics and the presets' topics.",
    "name": f"The node's name, in place of {NODE_NAME}.",
    "respawn": f"true starts the node again {RESPAWN_SECONDS:g} s after it exits.",
    "log_level": "debug, info, warn, error or fatal.",
    "rviz": "true shows the mask and the overlay; 3d shows the objects too.",
}


class Plan(NamedTuple):
    """What to start, and what to tell the user first."""

    name: str
    namespace: str
    parameters: dict[str, Any]
    respawn: bool
    ros_arguments: list[str]
    rviz_config: Path | None
    warnings: list[str]


def make_plan(passed: Mapping[str, str], config: Path, pushed: str = "/", included: bool = False) -> Plan:
    """Check the arguments that were passed. An empty one counts as not given.

    Args:
        config: The folder of the shipped defaults and presets.
        pushed: The namespace that a parent has pushed.
        included: There is a parent, which may hand one `params_file` to every part of the robot.
    """
    given = {name: passed.get(name, "").strip() for name in ARGUMENTS}
    name = given["name"] or NODE_NAME
    if not re.fullmatch(_NAME, name):
        raise InputError(f"name:={name} is not a node's name; use letters, digits and _, such as amsod_front")
    namespace = posixpath.join(pushed, _namespace(f"namespace:={given['namespace']}", given["namespace"]))
    node = posixpath.join(namespace, name)
    warnings = [
        f"ignoring the argument {other}; did you mean {near}?"
        for other in passed.keys() - ARGUMENTS
        for near in difflib.get_close_matches(other, ARGUMENTS, n=1, cutoff=0.8)
    ]

    # Merged here, because ROS would let a file keyed on the node's name win over one keyed on /**.
    parameters = parameters_for_node(config / "msn.yaml", node)
    for preset in re.findall(r"""[^\s,;+\[\]'"]+""", given["preset"]):
        parameters |= _preset(preset, config, node)
    try:
        parameters |= parameters_for_node(Path(given["params_file"]), node) if given["params_file"] else {}
    except InputError as error:
        if not (included and isinstance(error, NoSectionError)):
            raise InputError(f"params_file: {error}") from None
        warnings.append(f"params_file: {error}")
    parameters |= {key.replace("_topic", ".topic"): given[key] for key in _VALUES if given[key]}
    parameters |= {key: _choose(key, given[key], _TRUTH) for key in _SWITCHES if given[key]}

    # For the node's own logger alone: at debug, rcl's would bury its lines.
    level = given["log_level"] and _choose("log_level", given["log_level"], _LOG_LEVELS)
    ros_arguments = ["--log-level", f"{node[1:].replace('/', '.')}:={level}"] if level else []
    respawn = _choose("respawn", given["respawn"] or "false", _TRUTH)
    rviz = _choose("rviz", given["rviz"] or "false", _RVIZ)
    return Plan(name, posixpath.dirname(node), parameters, respawn, ros_arguments, rviz and config / rviz, warnings)


def _choose(argument: str, given: str, options: Mapping[str, Any]) -> Any:
    if given.lower() not in options:
        raise InputError(f"{argument}:={given} is not known; use one of {', '.join(options)}")
    return options[given.lower()]


def _namespace(argument: str, given: str) -> str:
    if not re.fullmatch(rf"/?({_NAME}(/|$))*", given):
        raise InputError(f"{argument} is not a namespace; use letters, digits, _ and /, such as /robot/front")
    return given


def _preset(given: str, config: Path, node: str) -> dict[str, Any]:
    """A preset's values. A namespace after `@` replaces the one that its topics share."""
    name, _, driver = given.partition("@")
    presets = {path.stem: path for path in sorted((config / "presets").glob("*.yaml"))}
    values = parameters_for_node(_choose("preset", name, presets), node)
    if _namespace(f"what follows @ in preset:={given}", driver):
        topics = {key: topic for key, topic in values.items() if key.endswith(".topic")}
        shared = posixpath.commonpath([posixpath.dirname(topic) for topic in topics.values()])
        values |= {key: posixpath.join(driver, topic.removeprefix(f"{shared}/")) for key, topic in topics.items()}
    return values
