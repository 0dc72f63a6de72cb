"""Point clouds and meshes as scanners and editors save them: one reader for each kind of file."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

import numpy as np

from mmlang3d.io.text import require_scan_file
from mmlang3d.structures.cloud import Cloud
from mmlang3d.utils.errors import DataError, UserError
from mmlang3d.utils.limits import check_limit

from .colmap import holds_no_points, is_colmap, read_colmap
from .columns import is_rows_of_numbers, read_bin_cloud, read_npy_cloud, read_text_cloud
from .e57 import read_e57
from .gltf import read_gltf
from .las import read_las
from .obj import read_obj
from .ply import read_ply
from .splats import read_splat, read_spz


def _read_pcd(path: Path) -> Cloud:
    from .pcd import read_pcd  # late: pypcd4 is slow to import

    return read_pcd(path)


_ANY_TEXT = (".txt", ".csv", ".asc")  # which need not be scans
_BARE_NUMBERS = {
    ".npy": read_npy_cloud,
    ".bin": read_bin_cloud,
    **dict.fromkeys((".xyz", ".xyzrgb", ".xyzn", ".pts", *_ANY_TEXT), read_text_cloud),
}
READERS: dict[str, Callable[[Path], Cloud]] = {
    ".ply": read_ply,
    ".obj": read_obj,
    ".glb": read_gltf,
    ".gltf": read_gltf,
    ".splat": read_splat,
    ".spz": read_spz,
    ".pcd": _read_pcd,
    ".las": read_las,
    ".laz": read_las,
    ".e57": read_e57,
    **_BARE_NUMBERS,
}


def is_cloud_file(path: Path) -> bool:
    """Whether a file that lies in a folder of scans is one of them."""
    suffix = path.suffix.lower()
    return (
        suffix in READERS
        and path.is_file()
        and (suffix not in _ANY_TEXT or is_rows_of_numbers(path))
        and not holds_no_points(path)
    )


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
    reader = read_colmap if is_colmap(path) else READERS[suffix]
    try:
        with np.errstate(all="ignore"):
            cloud = _BARE_NUMBERS[suffix](path, columns) if columns else reader(path)
    except (UserError, PermissionError, MemoryError):
        raise
    except Exception as error:  # on a damaged file the libraries can raise nearly anything
        raise DataError(f"{path}: cut short, or not {suffix[1:].upper()}: {error!r:.200}") from None
    check_limit(len(cloud.points), "points", path)
    return cloud
