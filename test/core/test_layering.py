"""Which module may import which. Imports inside functions count too."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PACKAGES = ("msn_core", "amsod_ros", "amsod_tools")
FILES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for package in PACKAGES
    for path in (ROOT / package).rglob("*.py")
}


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from (name if (name := f"{node.module}.{a.name}") in FILES else node.module for a in node.names)


IMPORTS = {module: set(imports_of(path)) for module, path in FILES.items()}


def within(module, *packages):
    return any(f"{module}.".startswith(f"{package}.") for package in packages)


def imported_by(*packages):
    found = {name for module, names in IMPORTS.items() if within(module, *packages) for name in names}
    assert found, f"there is no {packages}"
    return found


@pytest.mark.parametrize(
    "layers",
    [
        PACKAGES,
        [f"amsod_ros.{name}" for name in ("config", "inputs", "scheduling", "outputs", "node")],
        [f"msn_core.runtime.{name}" for name in ("contract", "graphs", "engines", "select", "predictor")],
    ],
    ids=["packages", "node", "runtime"],
)
def test_no_layer_imports_a_later_one(layers):
    for number, layer in enumerate(layers, 1):
        assert not [name for name in imported_by(layer) if within(name, *layers[number:])], layer


def test_no_imports_go_in_a_circle():
    TopologicalSorter(IMPORTS).prepare()  # Its CycleError names the circle.


def test_no_folders_depend_on_each_other_in_a_circle():
    def folder(module):
        return ".".join(module.split(".")[:2])

    folders = {folder(module) for module in FILES} - set(PACKAGES)
    uses = {one: {folder(name) for m in FILES if within(m, one) for name in IMPORTS[m]} - {one} for one in folders}
    TopologicalSorter(uses).prepare()


def test_msn_core_never_imports_ros():
    tops = {name.partition(".")[0] for name in imported_by("msn_core")}
    assert not [name for name in tops if name.startswith(("rcl", "ros", "launch", "tf2")) or name.endswith("_msgs")]
