"""Checks for the libraries that only some starts need, without the seconds that importing them takes."""

import importlib.util


def require_torch() -> None:
    if missing := [name for name in ("torch", "timm") if not importlib.util.find_spec(name)]:
        raise ModuleNotFoundError(f"no {missing[0]}", name=missing[0])
