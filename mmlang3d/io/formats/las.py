"""LAS and LAZ, through laspy."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from mmlang3d.structures.cloud import Cloud
from mmlang3d.structures.frame import METRES_PER_UNIT
from mmlang3d.utils.errors import DataError
from mmlang3d.utils.limits import check_limit

from .arrays import byte_colors

_POINTS_AT_ONCE = 1_000_000
_LAS_RECORD_HEADER = 54  # bytes
_PLAN_UNIT_KEY, _HEIGHT_UNIT_KEY = 3076, 4099  # of GeoTIFF
_UNIT_OF_CODE = {9001: "m", 9002: "ft", 9003: "ft", 1025: "mm", 1033: "cm"}  # EPSG's
_DEGREES = "degrees"


def read_las(path: Path) -> Cloud:
    """Withheld points count as deleted, as the specification asks."""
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
            points[-1][np.asarray(chunk.withheld, dtype=bool)] = np.nan
            if has_colors:
                colors.append(np.column_stack([chunk.red, chunk.green, chunk.blue]))
        if 0 < header.number_of_evlrs * _LAS_RECORD_HEADER < size - header.start_of_first_evlr:
            with path.open("rb") as stream:
                header.read_evlrs(stream)
    xyz, rgb = np.concatenate(points), np.concatenate(colors)
    if len(xyz) != header.point_count:
        raise DataError(
            f"{path}: truncated: {len(xyz)} of the {header.point_count} declared points"
        )
    plan, height = _recorded_units(header)
    warnings = []
    if plan == _DEGREES:
        if np.max(header.maxs[:2] - header.mins[:2]) < 0.1:
            raise DataError(
                f"{path}: its x and y are longitude and latitude. Export it in a projected or "
                "local coordinate system."
            )
        plan = None  # no scan of ours is 10 km wide, so the record is a writer's default
    if plan and height and plan != height:
        xyz[:, 2] *= METRES_PER_UNIT[height] / METRES_PER_UNIT[plan]
        warnings.append(f"Its x and y are in {plan}, and its z in {height}. Results are in {plan}.")
    return Cloud(
        xyz, byte_colors(rgb, path) if rgb.any() else None, warnings=tuple(warnings), units=plan
    )


def _recorded_units(header: Any) -> tuple[str | None, str | None]:
    """Those of x and y, and of z. None where the coordinate system does not say."""
    from pyproj.exceptions import CRSError

    keys = {
        key.id: key.value_offset
        for record in header.vlrs.get("GeoKeyDirectoryVlr")
        for key in record.geo_keys
    }
    try:
        system = header.parse_crs()
    except CRSError:
        system = None
    of_axes = [_unit_of(axis) for axis in (system.axis_info if system else ())] + [None] * 3
    return (
        _UNIT_OF_CODE.get(keys.get(_PLAN_UNIT_KEY, 0), of_axes[0]),
        _UNIT_OF_CODE.get(keys.get(_HEIGHT_UNIT_KEY, 0), of_axes[2]),
    )


def _unit_of(axis: Any) -> str | None:
    """A US survey foot is 2 millionths longer than a foot, which is nothing across a room."""
    if "degree" in axis.unit_name.lower():
        return _DEGREES
    ratios = {
        name: axis.unit_conversion_factor / metres for name, metres in METRES_PER_UNIT.items()
    }
    return next((name for name, ratio in ratios.items() if abs(ratio - 1) < 1e-3), None)
