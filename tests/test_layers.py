"""What import-linter cannot see, since the projects lie outside the package's folder."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PROJECTS = {
    "mmlang3d.cac": "projects/CAC",
    "mmlang3d.viewsrd": "projects/ViewSRD",
    "mmlang3d.zeroshot": "projects/ZeroShot",
}


def imports(folder):
    """Each file with each name that it imports, in full."""
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                start = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from ((path.name, start + alias.name) for alias in node.names)


@pytest.mark.parametrize("folder", ["mmlang3d", *PROJECTS.values()])
def test_a_project_is_imported_by_nothing_else_and_imports_nothing_above_it(folder):
    barred = [name for name, home in PROJECTS.items() if home != folder] + ["projects."]
    if folder == "projects/ZeroShot":
        barred.remove("mmlang3d.viewsrd")
        barred.append("mmlang3d.synthetic")
    if folder != "mmlang3d":
        barred += ["mmlang3d.experiments"]
    found = list(imports(folder))
    assert found and [item for item in found if item[1].startswith(tuple(barred))] == []
