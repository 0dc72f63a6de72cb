"""Hand over to the scripts that MMDetection3D installs, so ours are the standard ones."""

from __future__ import annotations

import runpy
import sys
from importlib import import_module, util
from pathlib import Path

from mmlang3d.utils.errors import SetupError


def run_mmdet3d_script(name: str, arguments: list[str]) -> None:
    script = _find_script(name)
    import_module("mmlang3d.plugin")  # before the script reads a config that inherits one of ours
    previous = sys.argv
    sys.argv = [str(script), *arguments]
    try:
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
