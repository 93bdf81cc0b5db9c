"""Keeps the large look-up tables of the calibrations that are in use, and lets those of earlier ones go."""

import time
from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, TypeVar, cast

# A camera that moves has new tables for each frame.
MOST_TABLES = 16
UNUSED_SECONDS = 1.0

_Builder = TypeVar("_Builder", bound=Callable[..., Any])


def kept_while_used(build: _Builder) -> _Builder:
    """Like `lru_cache`, but each new table also replaces those that have not been asked for lately."""
    tables: dict[Hashable, tuple[Any, float]] = {}

    @wraps(build)
    def look_up(*key: Hashable) -> Any:
        now = time.monotonic()
        if not (found := tables.get(key)):
            newest_first = sorted(tables.copy().items(), key=lambda entry: -entry[1][1])
            for place, (old, (_, used_at)) in enumerate(newest_first, 1):
                if place >= MOST_TABLES or now - used_at > UNUSED_SECONDS:
                    tables.pop(old, None)  # Another stream's thread may have been first.
        table = found[0] if found else build(*key)
        tables[key] = table, now
        return table

    return cast(_Builder, look_up)
