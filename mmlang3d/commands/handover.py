"""Hand over to the scripts that MMDetection3D installs, so ours are the standard ones."""

from __future__ import annotations

import argparse
import ast
import os
import runpy
import sys
from importlib import util
from pathlib import Path
from typing import Any

from mmlang3d.utils.errors import SetupError


def run_mmdet3d_script(name: str, arguments: list[str]) -> None:
    script = _find_script(name)
    previous = sys.argv
    sys.argv = [str(script), *arguments]
    try:
        if {"-h", "--help"} & set(arguments):
            _print_help(script)
        runpy.run_path(str(script), run_name="__main__")
    finally:
        sys.argv = previous


def _find_script(name: str) -> Path:
    spec = util.find_spec("mmdet3d")
    if spec is None or spec.origin is None:
        raise SetupError("mmdet3d is not installed. `mmlang3d doctor` says more.")
    package = Path(spec.origin).parent
    for folder in (package / ".mim", package.parent):  # a wheel, or an editable checkout
        if (script := folder / "tools" / name).is_file():
            return script
    raise SetupError(f"The mmdet3d at {package} has no tools/{name}.")


def _print_help(script: Path) -> None:
    """Run the script's ``parse_args`` alone, which exits: its imports would take many seconds."""
    tree = ast.parse(script.read_text(encoding="utf-8"))
    tree.body = [node for node in tree.body if getattr(node, "name", "") == "parse_args"]
    names: dict[str, Any] = {"argparse": argparse, "os": os, "DictAction": "store"}
    exec(compile(tree, str(script), "exec"), names)
    names["parse_args"]()
