"""The surveyors' formats, LAS and E57."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from mmlang3d.structures.cloud import Cloud, join_clouds
from mmlang3d.utils.errors import DataError, SetupError
from mmlang3d.utils.limits import check_limit

from .arrays import byte_colors

_POINTS_AT_ONCE = 1_000_000
_LAS_RECORD_HEADER = 54  # bytes


def read_las(path: Path) -> Cloud:
    """LAS, or its compressed form LAZ."""
    import laspy

    size = path.stat().st_size
    records = np.fromfile(path, "<u4", 2, offset=96)  # where the points start, and what precedes
    if records[0] > size or int(records[1]) * _LAS_RECORD_HEADER > size:
        raise DataError(f"{path}: truncated: its header describes more than its {size} bytes")
    with laspy.open(path, read_evlrs=False, laz_backend=laspy.LazBackend.Lazrs) as file:
        header = file.header
        check_limit(header.point_count, "points", path)
        if (
            not header.are_points_compressed
            and header.point_count * header.point_format.size > size
        ):
            raise DataError(
                f"{path}: truncated: {size} bytes cannot hold {header.point_count} points"
            )
        has_colors = "red" in header.point_format.dimension_names
        points, colors = [np.zeros((0, 3))], [np.zeros((0, 3), np.uint16)]
        for chunk in file.chunk_iterator(_POINTS_AT_ONCE):
            points.append(np.column_stack([chunk.x, chunk.y, chunk.z]))
            if has_colors:
                colors.append(np.column_stack([chunk.red, chunk.green, chunk.blue]))
    xyz, rgb = np.concatenate(points), np.concatenate(colors)
    if len(xyz) != header.point_count:
        raise DataError(
            f"{path}: truncated: {len(xyz)} of the {header.point_count} declared points"
        )
    return Cloud(xyz, byte_colors(rgb, path) if rgb.any() else None)


def read_e57(path: Path) -> Cloud:
    """All of the file's scans, each at its own pose."""
    try:
        import pye57
    except ImportError:
        raise SetupError(
            f"{path}: reading E57 needs the extra `e57`: run `pip install pye57`."
        ) from None

    with pye57.E57(str(path)) as file:
        headers = [file.get_header(index) for index in range(file.scan_count)]
        check_limit(sum(header.point_count for header in headers), "points", path)
        if not headers:
            raise DataError(f"{path}: holds no points")
        parts = []
        for index, header in enumerate(headers):
            has_colors = "colorRed" in header.point_fields
            columns = file.read_scan(index, colors=has_colors, ignore_missing_fields=True)
            points = np.column_stack([columns[f"cartesian{axis}"] for axis in "XYZ"])
            colors = None
            if has_colors:
                colors = np.column_stack(
                    [columns[f"color{name}"] for name in ("Red", "Green", "Blue")]
                )
            parts.append(Cloud(points, None if colors is None else byte_colors(colors, path)))
    return join_clouds(parts)
