"""Gives a launch file arguments of its own. In ROS 2 it shares them with every file around it."""

import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription, OpaqueFunction
from launch.launch_context import LaunchContext
from launch.launch_description import LaunchDescription
from launch.utilities import normalize_to_list_of_substitutions, perform_substitutions


class Call(NamedTuple):
    """One use of a launch file."""

    passed: dict[str, str]  # The arguments on its command line, or in the include that names it.
    inherited: dict[str, str]  # The values that a parent has under its other arguments' names.
    is_top: bool  # `ros2 launch` was given this file itself.


class _Include(NamedTuple):
    names: set[str]
    before: dict[str, Any]
    is_top: bool


class ScopedDescription(LaunchDescription):
    """Tells `start` which values were meant for it, and leaves the parent's as they were."""

    def __init__(self, arguments: Mapping[str, str], start: Callable[[LaunchContext, Call], Iterable[Any]]) -> None:
        self._names, self._start = list(arguments), start
        self._include: _Include | None = None
        declared = [DeclareLaunchArgument(name, default_value="", description=text) for name, text in arguments.items()]
        super().__init__([*declared, OpaqueFunction(function=self._run)])

    def get_launch_arguments_with_include_launch_description_actions(self, *arguments: Any, **options: Any) -> Any:
        """An include asks this just before it writes its arguments over the parent's.

        Nothing in launch tells a file which include is running it, so that is read from the caller.
        """
        caller = sys._getframe(1).f_locals
        if isinstance(include := caller.get("self"), IncludeLaunchDescription):
            context = caller["context"]
            keys = (normalize_to_list_of_substitutions(name) for name, _ in include.launch_arguments)
            root = getattr(context.get_locals_as_dict().get("event"), "launch_description", None)
            self._include = _Include(
                names={perform_substitutions(context, key) for key in keys},
                before=dict(context.launch_configurations),
                is_top=root is not None and root.entities == [include],
            )
        return super().get_launch_arguments_with_include_launch_description_actions(*arguments, **options)

    def _run(self, context: LaunchContext) -> list[Any]:
        shared = context.launch_configurations
        # A program may run this description with no include, and then every value is meant for it.
        include, self._include = self._include or _Include(set(self._names), dict(shared), is_top=False), None
        passed = {name: shared[name] for name in include.names}
        inherited = {name: shared[name] for name in self._names if shared[name] and name not in passed}
        for name in self._names:
            del shared[name]
        shared.update({name: include.before[name] for name in self._names if name in include.before})
        return list(self._start(context, Call(passed, inherited, include.is_top)))
