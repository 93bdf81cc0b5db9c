"""`ros2 launch` runs under the system's Python, which has none of the venv's libraries."""

import ast
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
LAUNCH_FILES = sorted((ROOT / "launch").glob("*.py"))
SYSTEM_PACKAGES = {*sys.stdlib_module_names, "yaml", "launch", "launch_ros", "ament_index_python"}


def imported_names(node):
    """Every module that a statement may import, in functions too."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        assert not node.level, "a relative import cannot be followed"
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imported_names(child)


def foreign_packages(path, seen):
    """What a file imports from outside the project, directly or through our modules and their packages."""
    if path in seen or not path.exists():
        return
    seen.add(path)
    for name in imported_names(ast.parse(path.read_text())):
        parts = name.split(".")
        if not (ROOT / parts[0] / "__init__.py").exists():
            yield parts[0]
        elif parts[0] == "msn_core" and len(parts) == 2 and not parts[1].endswith("Error"):
            yield name  # Its other exports are imported on use, out of this walk's sight.
        for module in (ROOT.joinpath(*parts[:end]) for end in range(1, len(parts) + 1)):
            yield from foreign_packages(module / "__init__.py", seen)
            yield from foreign_packages(module.with_suffix(".py"), seen)


@pytest.mark.parametrize("path", LAUNCH_FILES, ids=lambda path: path.name)
def test_a_launch_file_imports_only_what_the_systems_python_has(path):
    found = set(foreign_packages(path, set()))
    assert {"launch", "yaml"} <= found <= SYSTEM_PACKAGES


def test_a_library_is_found_behind_our_own_modules(tmp_path):
    (tmp_path / "heavy.launch.py").write_text("def later():\n    import amsod_ros.node\n")
    assert "cv2" in foreign_packages(tmp_path / "heavy.launch.py", set())
