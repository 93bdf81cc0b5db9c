"""Starts the amsod node. Later sources win: config/msn.yaml, presets, params_file, then the other arguments."""

import re
from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_share_directory
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from amsod_ros.parameter_file import read_parameter_file

CONFIG = Path(get_package_share_directory("amsod_ros")) / "config"
PRESETS = {path.stem: path for path in sorted((CONFIG / "presets").glob("*.yaml"))}
RVIZ = {"true": "msn.rviz", "3d": "msn_3d.rviz", "false": ""}

# Arguments that set a parameter, and only when given.
PARAMETERS = {
    "active_modalities": ("active_modalities", "The cameras to use, such as [rgb,thermal]."),
    "model": ("model", "fast, accurate, or the path of a checkpoint."),
    "device": ("device", "auto, cpu, cuda or cuda:N."),
    "rgb_topic": ("rgb.topic", "The colour image topic."),
    "depth_topic": ("depth.topic", "The depth image topic."),
    "thermal_topic": ("thermal.topic", "The thermal image topic."),
    "target_fps": ("target_fps", "Use the most accurate cameras that hold this rate."),
    "require_all": ("require_all", "true publishes nothing unless every active camera is in the set."),
    "use_sim_time": ("use_sim_time", "true follows /clock."),
}
OTHERS = {
    "preset": f"Topics for these drivers, with commas between: {', '.join(PRESETS)}.",
    "params_file": "A YAML file of parameters, such as `amsod doctor` prints.",
    "namespace": "The namespace of the node and its topics.",
    "rviz": "true shows the mask and the overlay; 3d shows the objects too.",
}


def _choose(argument: str, given: str, options: dict[str, Any]) -> Any:
    if given.lower() not in options:
        raise ValueError(f"{argument}:={given} is not known; use one of {', '.join(options)}")
    return options[given.lower()]


def _parameters(given: dict[str, str]) -> dict[str, Any]:
    """Merged here, because ROS would let a file keyed on the node's name win over one keyed on /**."""
    files = [CONFIG / "msn.yaml", *(_choose("preset", name, PRESETS) for name in re.findall(r"\w+", given["preset"]))]
    values: dict[str, Any] = {}
    for path in [*files, Path(given["params_file"])] if given["params_file"] else files:
        values |= read_parameter_file(path, f"{given['namespace']}/amsod")
    for argument, (name, _) in PARAMETERS.items():
        if given[argument] and argument in ("require_all", "use_sim_time"):
            values[name] = _choose(argument, given[argument], {"true": True, "false": False})
        elif given[argument]:
            values[name] = given[argument]
    return {name: _as_parameter(value) for name, value in values.items()}


def _as_parameter(value: Any) -> Any:
    """Lists go as text, which the node reads too: ROS has no empty or mixed list. Text is not parsed again."""
    if isinstance(value, bool | int | float):
        return value
    return ParameterValue("" if value is None else str(value), value_type=str)


def _on_exit(event: Any, context: LaunchContext) -> Any:
    if event.returncode and not context.is_shutdown:
        raise RuntimeError("amsod stopped; the reason is above")  # Only an exception makes launch exit non-zero.
    return [] if context.is_shutdown else [Shutdown()]


def _nodes(context: LaunchContext) -> list[Node]:
    given = {name: context.launch_configurations[name].strip() for name in (*PARAMETERS, *OTHERS)}
    common = {"namespace": given["namespace"], "output": "screen"}
    parameters = _parameters(given)
    nodes = [Node(package="amsod_ros", executable="amsod_node", parameters=[parameters], on_exit=_on_exit, **common)]
    if config := _choose("rviz", given["rviz"] or "false", RVIZ):
        clock = {"use_sim_time": parameters.get("use_sim_time", False)}
        arguments = ["-d", str(CONFIG / config)]
        nodes.append(Node(package="rviz2", executable="rviz2", arguments=arguments, parameters=[clock], **common))
    return nodes


def generate_launch_description() -> LaunchDescription:
    described = {name: text for name, (_, text) in PARAMETERS.items()} | OTHERS
    arguments = [DeclareLaunchArgument(name, default_value="", description=text) for name, text in described.items()]
    return LaunchDescription([*arguments, OpaqueFunction(function=_nodes)])
