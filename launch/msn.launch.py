"""Starts the amsod node. Later sources win: config/msn.yaml, presets, params_file, then the other arguments."""

from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_share_directory, get_packages_with_prefixes
from launch import LaunchContext, LaunchDescription
from launch.actions import Shutdown
from launch.logging import get_logger
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from amsod_ros.launching.arguments import ARGUMENTS, RESPAWN_SECONDS, Plan, make_plan
from amsod_ros.launching.scope import Call, ScopedDescription
from msn_core.errors import InputError

CONFIG = Path(get_package_share_directory("amsod_ros")) / "config"
# A robot has one clock, so this is the one value that is taken from a parent unasked.
INHERITED = ("use_sim_time",)


def _as_parameter(value: Any) -> Any:
    """Lists go as text, which the node reads too: ROS has no empty or mixed list. Text is not parsed again."""
    if isinstance(value, bool | int | float):
        return value
    return ParameterValue("" if value is None else str(value), value_type=str)


def _end_launch(event: Any, context: LaunchContext) -> Any:
    if event.returncode and not context.is_shutdown:
        raise RuntimeError("amsod stopped; the reason is above")  # Only an exception makes launch exit non-zero.
    return [] if context.is_shutdown else [Shutdown()]


def _nodes(plan: Plan, is_top: bool) -> list[Node]:
    common = {"namespace": plan.namespace, "output": "screen"}
    amsod = Node(
        package="amsod_ros",
        executable="amsod_node",
        name=plan.name,
        parameters=[{name: _as_parameter(value) for name, value in plan.parameters.items()}],
        ros_arguments=plan.ros_arguments,
        respawn=plan.respawn,
        respawn_delay=RESPAWN_SECONDS,
        on_exit=_end_launch if is_top and not plan.respawn else None,
        **common,
    )
    if not plan.rviz_config:
        return [amsod]
    if "rviz2" not in get_packages_with_prefixes():
        raise InputError("rviz: the package rviz2 is not installed; install it, or use rviz:=false")
    clock = {"use_sim_time": plan.parameters.get("use_sim_time", False)}
    arguments = ["-d", str(plan.rviz_config)]
    return [amsod, Node(package="rviz2", executable="rviz2", arguments=arguments, parameters=[clock], **common)]


def _start(context: LaunchContext, call: Call) -> list[Node]:
    log = get_logger("amsod")
    given = {name: value for name, value in call.inherited.items() if name in INHERITED} | call.passed
    if unused := [name for name in call.inherited if name not in given]:
        log.info(f"not using the parent's {', '.join(unused)}: amsod takes only the arguments that its include passes")
    try:
        plan = make_plan(given, CONFIG, context.launch_configurations.get("ros_namespace", "/"), not call.is_top)
        for warning in plan.warnings:
            log.warning(warning)
        return _nodes(plan, call.is_top)
    except InputError as error:
        if call.is_top:
            raise
        log.error(f"not started: {error}")  # An exception would shut the whole robot down.
        return []


def generate_launch_description() -> LaunchDescription:
    return ScopedDescription(ARGUMENTS, _start)
