"""Point clouds and meshes as scanners and editors save them: one reader for each kind of file."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from pathlib import Path

import numpy as np

from mmlang3d.io.text import require_scan_file
from mmlang3d.structures.cloud import Cloud
from mmlang3d.utils.errors import DataError, UserError
from mmlang3d.utils.limits import check_limit

from .columns import read_bin_cloud, read_npy_cloud, read_text_cloud
from .gltf import read_glb
from .ply import read_ply
from .survey import read_e57, read_las


def _on_first_use(module: str, name: str) -> Callable[[Path], Cloud]:
    """trimesh and pypcd4 are slow to import."""
    return lambda path: getattr(import_module(module, __package__), name)(path)


_BARE_NUMBERS = {
    ".npy": read_npy_cloud,
    ".bin": read_bin_cloud,
    **dict.fromkeys((".xyz", ".xyzrgb", ".pts"), read_text_cloud),
}
READERS: dict[str, Callable[[Path], Cloud]] = {
    ".ply": read_ply,
    ".obj": _on_first_use(".obj", "read_obj"),
    ".glb": read_glb,
    ".pcd": _on_first_use(".pcd", "read_pcd"),
    ".las": read_las,
    ".laz": read_las,
    ".e57": read_e57,
    **_BARE_NUMBERS,
}


def read_cloud(path: Path, columns: str | None = None) -> Cloud:
    """Points may be NaN, as the empty pixels of a depth camera are.

    Args:
        columns: for a file of bare numbers, what each column is, as in "x,y,z,r,g,b,_".
    """
    suffix = require_scan_file(path).suffix.lower()
    if suffix not in READERS:
        raise DataError(f"{path}: not a known kind of scan. These are: {', '.join(READERS)}")
    if columns and suffix not in _BARE_NUMBERS:
        raise UserError(
            f"{path} names its own columns; --columns is for {', '.join(_BARE_NUMBERS)}"
        )
    try:
        with np.errstate(all="ignore"):
            cloud = _BARE_NUMBERS[suffix](path, columns) if columns else READERS[suffix](path)
    except (UserError, PermissionError, MemoryError):
        raise
    except Exception as error:  # on a damaged file the libraries can raise nearly anything
        raise DataError(f"{path}: cut short, or not {suffix[1:].upper()}: {error!r:.200}") from None
    check_limit(len(cloud.points), "points", path)
    return cloud
