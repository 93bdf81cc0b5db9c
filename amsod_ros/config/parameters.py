"""Declares the node's parameters, and refuses values that would not work."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from amsod_ros.config.qos import read_policy
from amsod_ros.config.settings import (
    Files,
    Kinds,
    Settings,
    cameras_of,
    load_message_filters,
    make_settings,
    specs_for,
    unknown_parameter,
)
from amsod_ros.config.spec import Spec
from amsod_ros.parameter_file import ROS_PARAMETERS
from msn_core import InputError, ModelError


class Parameters:
    """The set callback only validates. `on_set` then asks the executor to `read` what was committed.

    Raises:
        AmsodError: A value given at the start is not valid.
    """

    def __init__(self, node: Node, on_set: Callable[[], None]) -> None:
        self._node, self._on_set = node, on_set
        # rclpy has no public list of the values given at the start. An empty list in a file arrives with no value.
        self._given: dict[str, Any] = {
            name: [] if p.value is None else p.value for name, p in node._parameter_overrides.items()
        }
        self._specs: dict[str, Spec] = {}
        self._files: Files = {}
        # Cameras are only ever added, so that their parameters outlast a change of model.
        self._kinds = cameras_of({} if self._given.get("autostart") is False else self._given)
        self._accept({name: value for name, value in self._given.items() if name == "model"})
        self._declare()
        for name, value in self._given.items():
            if name.startswith("qos_overrides."):
                read_policy(name, value)
                node.declare_parameter(name, value, ParameterDescriptor(read_only=True))
            elif name not in self._specs and name not in ROS_PARAMETERS:
                node.get_logger().warning(f"ignoring {unknown_parameter(name, self._specs)}")
        node.add_on_set_parameters_callback(self._validate)

    def read(self) -> Settings:
        """It also declares the parameters of cameras that a new model has brought."""
        self._declare()
        return make_settings(self._values(self._kinds), self._kinds, self._files)

    def restore(self, **values: Any) -> None:
        self._node.set_parameters_atomically([Parameter(name, value=value) for name, value in values.items()])

    def _values(self, kinds: Kinds) -> dict[str, Any]:
        given = {name: self._given[name] for name in specs_for(kinds) if name in self._given}
        return given | {name: self._node.get_parameter(name).value for name in self._specs}

    def _declare(self) -> None:
        for name, spec in specs_for(self._kinds).items():
            if name not in self._specs:
                value = self._given.get(name, spec.default)
                self._node.declare_parameter(name, value, _describe(spec), ignore_override=True)
                self._specs[name] = spec

    def _accept(self, changes: dict[str, Any]) -> None:
        kinds = self._kinds
        with suppress(ModelError):  # Loading it will say why.
            kinds = {**kinds, **cameras_of(changes)}
        # A file is read when its own parameter is set, so one that has since gone does not block the others.
        files = {key: held for key, held in self._files.items() if key[0] not in changes}
        if make_settings(self._values(kinds) | changes, kinds, files).sync.policy == "message_filters":
            load_message_filters()
        self._kinds, self._files = kinds, files

    def _validate(self, changes: list[Parameter]) -> SetParametersResult:
        if wanted := {change.name: change.value for change in changes if change.name in self._specs}:
            try:
                if deleted := [name for name, value in wanted.items() if value is None]:
                    raise InputError(f"{deleted[0]} cannot be deleted")
                self._accept(wanted)
            except InputError as error:
                return SetParametersResult(successful=False, reason=str(error))
            self._on_set()
        return SetParametersResult(successful=True)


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
