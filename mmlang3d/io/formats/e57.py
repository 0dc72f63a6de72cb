"""E57, through pye57's bindings. Its own reader takes colours as bytes, and poses by position."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from mmlang3d.structures.cloud import GRAY, Cloud, join_clouds
from mmlang3d.utils.errors import DataError, SetupError
from mmlang3d.utils.limits import check_limit

from .arrays import byte_colors

_CARTESIAN = ("cartesianX", "cartesianY", "cartesianZ")
_SPHERICAL = ("sphericalRange", "sphericalAzimuth", "sphericalElevation")
_COLORS = ("colorRed", "colorGreen", "colorBlue")


def read_e57(path: Path) -> Cloud:
    """All of the file's scans, each at its own pose. The standard has all lengths in metres."""
    try:
        import pye57
    except ImportError:
        raise SetupError(
            f"{path}: reading E57 needs the extra `e57`: run `pip install pye57`."
        ) from None

    with pye57.E57(str(path)) as file:
        scans = [file.get_header(index) for index in range(file.scan_count)]
        check_limit(sum(scan.point_count for scan in scans), "points", path)
        parts = [_cloud(file, scan, path) for scan in scans if scan.point_count]
    if not parts:
        raise DataError(f"{path}: holds no points")
    return join_clouds(parts)


def _cloud(file: Any, scan: Any, path: Path) -> Cloud:
    is_cartesian = _CARTESIAN[0] in scan.point_fields
    position = _CARTESIAN if is_cartesian else _SPHERICAL
    void = "cartesianInvalidState" if is_cartesian else "sphericalInvalidState"
    columns = _columns(file, scan, (*position, *_COLORS, void, "isColorInvalid"))
    points = np.column_stack([columns[name] for name in position])
    if not is_cartesian:
        distance, azimuth, elevation = points.T
        level = distance * np.cos(elevation)
        points = np.column_stack(
            [level * np.cos(azimuth), level * np.sin(azimuth), distance * np.sin(elevation)]
        )
    quaternion = _numbers(scan.node, "pose/rotation/{}", "xyzw", (0, 0, 0, 1))
    points = Rotation.from_quat(quaternion if quaternion.any() else (0, 0, 0, 1)).apply(points)
    points += _numbers(scan.node, "pose/translation/{}", "xyz", (0, 0, 0))
    if void in columns:
        points[columns[void] != 0] = np.nan
    if not columns.keys() >= set(_COLORS):
        return Cloud(points, units="m")
    rgb = np.column_stack([columns[name] for name in _COLORS])
    is_valid = np.isfinite(rgb).all(axis=1) & (columns.get("isColorInvalid", 0) == 0)
    colors = np.full(rgb.shape, GRAY, np.uint8)
    colors[is_valid] = _within_limits(rgb[is_valid], scan.node, path)
    return Cloud(points, colors, units="m")


def _columns(file: Any, scan: Any, names: tuple[str, ...]) -> dict[str, np.ndarray]:
    """Those of the fields that the scan has, each (N,) float64."""
    from pye57 import libe57

    columns = {name: np.empty(scan.point_count) for name in names if name in scan.point_fields}
    buffers = libe57.VectorSourceDestBuffer()
    for name, values in columns.items():
        buffers.append(
            libe57.SourceDestBuffer(file.image_file, name, values, len(values), True, True)
        )
    reader = scan.points.reader(buffers)
    try:
        if reader.read() != scan.point_count:
            raise EOFError("fewer points than it declares")
    finally:
        reader.close()
    return columns


def _within_limits(rgb: np.ndarray, node: Any, path: Path) -> np.ndarray:
    """(N, 3) uint8, by the scan's ``colorLimits``; by their look, if these are absent or false."""
    low = _numbers(node, "colorLimits/{}Minimum", _COLORS, (0, 0, 0))
    high = _numbers(node, "colorLimits/{}Maximum", _COLORS, (0, 0, 0))
    shares = (rgb - low) / (high - low)
    if 1 / 200 < shares.max(initial=0) <= 1.001 and shares.min() > -0.001:
        return np.rint(255 * shares.clip(0, 1)).astype(np.uint8)
    return byte_colors(rgb, path)


def _numbers(
    node: Any, pattern: str, names: Sequence[str], defaults: Sequence[float]
) -> np.ndarray:
    """The values at ``pattern`` for each of the ``names``."""
    values = np.array(defaults, dtype=float)
    for index, name in enumerate(names):
        child = node
        for step in pattern.format(name).split("/"):
            child = child[step] if child is not None and child.isDefined(step) else None
        if child is not None:
            values[index] = child.scaledValue() if hasattr(child, "scaledValue") else child.value()
    return values
