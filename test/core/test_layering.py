import ast
from pathlib import Path

import msn_core


def test_msn_core_never_imports_ros():
    imported = set()
    for path in Path(msn_core.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [node.module] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]
                imported |= {name.partition(".")[0] for name in names}
    assert "numpy" in imported
    assert not [
        name for name in imported if name.startswith(("rcl", "ros", "amsod_ros", "launch")) or name.endswith("_msgs")
    ]
