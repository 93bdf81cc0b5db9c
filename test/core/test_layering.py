import ast
from pathlib import Path

import amsod_ros.inputs
import msn_core


def imports_of(package):
    found = set()
    for path in Path(package.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                found |= {node.module} if isinstance(node, ast.ImportFrom) else {alias.name for alias in node.names}
    assert "numpy" in found
    return found


def test_msn_core_never_imports_ros():
    tops = {name.partition(".")[0] for name in imports_of(msn_core)}
    assert not [
        name for name in tops if name.startswith(("rcl", "ros", "amsod_ros", "launch")) or name.endswith("_msgs")
    ]


def test_inputs_know_nothing_of_what_comes_after_them():
    ours = {name.split(".")[1] for name in imports_of(amsod_ros.inputs) if name.startswith("amsod_ros.")}
    assert ours == {"inputs", "qos", "settings"}
