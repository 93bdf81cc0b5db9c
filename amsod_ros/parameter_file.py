"""Reads ROS parameter files without ROS, for the launch file and the offline commands."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import yaml

from msn_core.errors import InputError


def read_parameter_file(path: Path, node: str = "amsod") -> dict[str, Any]:
    """The values that a ROS parameter file holds for this node, by their dotted names."""
    try:
        loader = yaml.SafeLoader(path.expanduser().read_bytes())
        values = dict(_flatten(loader, loader.get_single_node()))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    found = {}
    # Keys with a wildcard first, so that one with the node's own name wins.
    for key, value in sorted(values.items(), key=lambda item: "*" not in item[0]):
        owner, marker, name = key.partition(".ros__parameters.")
        pattern = "/" + owner.replace(".", "/").strip("/")
        if marker and fnmatchcase("/" + node.strip("/"), pattern.replace("/**/", "*/")):
            found[name] = value
    if not found:
        raise InputError(f"{path} sets nothing for {node}; put the parameters under `/**:` and then `ros__parameters:`")
    return found


def _flatten(loader: yaml.SafeLoader, node: yaml.Node | None, key: str = "") -> Iterator[tuple[str, Any]]:
    """From YAML's nodes, so that a section given twice is merged, as ROS does, instead of replaced."""
    if isinstance(node, yaml.MappingNode):
        loader.flatten_mapping(node)
        for name, inner in node.value:
            yield from _flatten(loader, inner, f"{key}.{name.value}" if key else str(name.value))
    elif node:
        yield key, loader.construct_object(node, deep=True)
