"""Declares the node's parameters, and refuses values that would not work."""

from collections.abc import Callable
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from amsod_ros.config.qos import read_policy
from amsod_ros.config.settings import SPECS, Settings, load_message_filters, make_settings, unknown_parameter
from amsod_ros.config.spec import Spec
from amsod_ros.parameter_file import ROS_PARAMETERS
from msn_core import InputError


class Parameters:
    """The set callback only validates. `on_set` then asks the executor to `read` what was committed.

    Raises:
        InputError: A value given at the start is not valid.
    """

    def __init__(self, node: Node, on_set: Callable[[], None]) -> None:
        self._node, self._on_set = node, on_set
        # rclpy has no public list of the values given at the start.
        given = {name: parameter.value for name, parameter in node._parameter_overrides.items()}
        for name, value in given.items():
            if name.startswith("qos_overrides."):
                read_policy(name, value)
                node.declare_parameter(name, value, ParameterDescriptor(read_only=True))
            elif name not in SPECS and name not in ROS_PARAMETERS:
                node.get_logger().warning(f"ignoring {unknown_parameter(name)}")
        # An empty list in a parameter file arrives with no value at all.
        values: dict[str, Any] = {
            name: [] if value is None else value for name, value in given.items() if name in SPECS
        }
        _check(values)
        for name, spec in SPECS.items():
            node.declare_parameter(name, values.get(name, spec.default), _describe(spec), ignore_override=True)
        node.add_on_set_parameters_callback(self._validate)

    def read(self) -> Settings:
        return make_settings(self._values())

    def restore(self, **values: Any) -> None:
        self._node.set_parameters_atomically([Parameter(name, value=value) for name, value in values.items()])

    def _values(self) -> dict[str, Any]:
        return {name: self._node.get_parameter(name).value for name in SPECS}

    def _validate(self, changes: list[Parameter]) -> SetParametersResult:
        wanted = {change.name: change.value for change in changes if change.name in SPECS}
        try:
            if deleted := [name for name, value in wanted.items() if value is None]:
                raise InputError(f"{deleted[0]} cannot be deleted")
            _check(self._values() | wanted)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self._on_set()
        return SetParametersResult(successful=True)


def _check(values: dict[str, Any]) -> None:
    if make_settings(values).sync.policy == "message_filters":
        load_message_filters()


def _describe(spec: Spec) -> ParameterDescriptor:
    # Dynamic, because `ros2 param set` sends 30 as an integer, rgb as a string and [] as a list of booleans.
    descriptor = ParameterDescriptor(description=spec.description, dynamic_typing=True)
    descriptor.additional_constraints = f"One of {', '.join(spec.choices)}." if spec.choices else ""
    if spec.limits and isinstance(spec.default, int):
        descriptor.integer_range = [IntegerRange(from_value=int(spec.limits[0]), to_value=int(spec.limits[1]), step=1)]
    elif spec.limits:
        low, high = map(float, spec.limits)
        descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
    return descriptor
