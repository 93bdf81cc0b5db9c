"""One parameter's default, description and valid values."""

import math
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from msn_core.errors import InputError


class Spec(NamedTuple):
    """A parameter. Its default sets its type, unless `parse` reads it."""

    default: Any
    description: str
    limits: tuple[float, float] | None = None
    choices: tuple[str, ...] = ()
    parse: Callable[[Any], Any] | None = None

    def read(self, value: Any) -> Any:
        if self.parse:
            return self.parse(value)
        if self.limits:
            whole, (low, high) = isinstance(self.default, int), self.limits
            number = _number(value)
            if not low <= number <= high or (whole and number % 1):
                raise InputError(f"must be a {'whole ' if whole else ''}number from {low:g} to {high:g}, not {value!r}")
            return int(number) if whole else number
        if not isinstance(value, type(self.default)):
            raise InputError(f"must be {'true or false' if isinstance(self.default, bool) else 'text'}, not {value!r}")
        if not self.choices:
            return value.strip() if isinstance(value, str) else value
        if chosen := [choice for choice in self.choices if choice.lower() == value.strip().lower()]:
            return chosen[0]
        raise InputError(f"must be one of {', '.join(self.choices)}, not {value!r}")


def _number(value: Any) -> float:
    try:
        return math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError):
        return math.nan


def read_numbers(value: Any) -> tuple[float, ...]:
    """A list, or the same in quotes, since ROS refuses a list that mixes 0 and 0.5."""
    text = value if isinstance(value, str) else str(list(value) if hasattr(value, "__iter__") else value)
    items = re.findall(r"[^\s,\[\]']+", text)
    if any(math.isnan(_number(item)) for item in items):
        raise InputError(f"must be a list of numbers, not {value!r}")
    return tuple(map(float, items))
