"""Reads ROS parameter files without ROS, for the launch file and the offline commands."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import yaml

from msn_core.errors import InputError

NODE_NAME = "amsod"
# How the names start of the parameters that rclpy declares for every node.
ROS_PARAMETERS = ("use_sim_time", "start_type_description_service", "qos_overrides")


class NoSectionError(InputError):
    """A parameter file is sound, but sets nothing for the node."""


def parameters_for_node(path: Path, node: str) -> dict[str, Any]:
    """The values that a file holds for the node of this full name, by their dotted names."""
    return _values_for(node, _sections(path), path)


def read_parameter_file(path: Path) -> dict[str, Any]:
    """The settings of the one amsod in a file, whatever its namespace, for a command that runs no node."""
    sections = _sections(path)
    node = _only_amsod(sections, path)
    values = {k: v for k, v in _values_for(node, sections, path).items() if not k.startswith(ROS_PARAMETERS)}
    if (namespace := posixpath.dirname(node)) != "/" and "*" not in namespace:
        for name, value in values.items():
            if name.endswith(".topic") and isinstance(value, str):
                values[name] = posixpath.join(namespace, value)
    return values


def _only_amsod(keys: Iterable[str], path: Path) -> str:
    nodes = sorted({_absolute(key) for key in keys})
    named = [node for node in nodes if posixpath.basename(node) == NODE_NAME]
    exact = [node for node in named if "*" not in node]
    if len(exact) > 1:
        raise InputError(f"{path} has settings for {' and '.join(exact)}; give a file with those of one")
    # A dump has one section, under whatever name the node was given.
    return next(iter(exact or named), nodes[0] if len(nodes) == 1 else f"/{NODE_NAME}")


def _values_for(node: str, sections: dict[str, dict[str, Any]], path: Path) -> dict[str, Any]:
    # Keys with a wildcard first, so that one with the node's own name wins.
    keys = sorted((key for key in sections if _matches(key, node)), key=lambda key: "*" not in key)
    # Robots key their files on bare names and move the nodes into a namespace afterwards, as Nav2 does.
    if (name := posixpath.basename(node)) in sections and all("*" in key for key in keys):
        keys.append(name)
    if not keys:
        others = f", only for {', '.join(sections)}" if sections else ""
        raise NoSectionError(
            f"{path} sets nothing for {node}{others}; put the parameters under `/**:` and then `ros__parameters:`"
        )
    return {name: value for key in keys for name, value in sections[key].items()}


def _absolute(key: str) -> str:
    return "/" + key.strip("/")


def _matches(key: str, node: str) -> bool:
    """As in ROS, `*` stands for one part of a name and `**` for any number."""
    pattern = re.escape(_absolute(key)).replace(r"/\*\*", "(/[^/]+)*").replace(r"\*", "[^/]+")
    return bool(re.fullmatch(pattern, node))


def _sections(path: Path) -> dict[str, dict[str, Any]]:
    """Each node's key, with its values."""
    try:
        loader = yaml.SafeLoader(path.expanduser().read_bytes())
        values = list(_flatten(loader, loader.get_single_node()))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    sections: dict[str, dict[str, Any]] = {}
    for key, value in values:
        owner, marker, name = key.partition(".ros__parameters.")
        if marker:
            sections.setdefault(re.sub(r"[./]+", "/", owner), {})[name] = value
    return sections


def _flatten(loader: yaml.SafeLoader, node: yaml.Node | None, key: str = "") -> Iterator[tuple[str, Any]]:
    """From YAML's nodes, so that a section given twice is merged, as ROS does, instead of replaced."""
    if isinstance(node, yaml.MappingNode):
        loader.flatten_mapping(node)
        for name, inner in node.value:
            yield from _flatten(loader, inner, f"{key}.{name.value}" if key else str(name.value))
    elif node:
        yield key, loader.construct_object(node, deep=True)
