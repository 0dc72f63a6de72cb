"""NumPy's and raw binary arrays, and the checks that every reader makes of points and colours."""

from __future__ import annotations

from pathlib import Path
from tokenize import TokenError

import numpy as np

from mmlang3d.io.text import require_scan_file
from mmlang3d.utils.errors import DataError
from mmlang3d.utils.limits import check_limit

_DIMMEST_16_BIT = 1023  # a brightest value between 255 and this is more likely a fault
_OVERSHOOT = 0.25  # by which colours from 0 to 1 may leave that range, as rendered ones do


def read_npy(path: Path) -> np.ndarray:
    require_scan_file(path)
    try:
        array = np.lib.format.open_memmap(path, mode="r")  # mapping checks the length
    except (ValueError, EOFError, OverflowError, SyntaxError, TypeError, TokenError) as error:
        raise DataError(f"{path}: truncated, or not a .npy file of numbers: {error}") from None
    if array.dtype.kind not in "fiu":
        raise DataError(f"{path}: holds {array.dtype}, not numbers")
    check_limit(len(array) if array.ndim else 1, "points", path)
    return np.array(array)


def read_bin(path: Path, dtype: type, columns: int) -> np.ndarray:
    size, row_bytes = require_scan_file(path).stat().st_size, columns * np.dtype(dtype).itemsize
    if size % row_bytes:
        raise DataError(f"{path}: truncated: {size} bytes are not whole rows of {row_bytes}")
    check_limit(size // row_bytes, "points", path)
    return np.fromfile(path, dtype=dtype).reshape(-1, columns)


def check_points(values: np.ndarray, path: Path) -> None:
    """Refuse an empty cloud, and name the first row of ``values`` (N, C) that is not finite."""
    if not len(values):
        raise DataError(f"{path}: holds no points")
    bad = np.flatnonzero(~np.isfinite(values).all(axis=1))
    if len(bad):
        raise DataError(
            f"{path}, vertex {bad[0]}: NaN or infinite value in {values[bad[0]].tolist()} "
            f"({len(bad)} such vertices in all)"
        )


def byte_colors(rgb: np.ndarray, path: object) -> np.ndarray:
    """(N, 3) uint8 from 0-255, from floats in 0-1 or -1 to 1, or from whole numbers of 16 bits."""
    if rgb.dtype == np.int8:  # as written by a language that has no unsigned bytes
        return rgb.view(np.uint8)
    if rgb.dtype == np.uint8 or not rgb.size:
        return rgb.astype(np.uint8, copy=False)
    low, high = rgb.min(), rgb.max()
    if low >= 0 and _DIMMEST_16_BIT < high <= 65535 and (rgb == np.rint(rgb)).all():
        return (rgb.astype(np.uint16) >> 8).astype(np.uint8)
    if rgb.dtype.kind == "f" and low >= -_OVERSHOOT and high <= 1 + _OVERSHOOT:
        return np.rint(255 * rgb.clip(0, 1)).astype(np.uint8)
    if rgb.dtype.kind == "f" and -1.001 <= low < -_OVERSHOOT and high <= 1.001:  # PointGroup's
        return np.rint(127.5 * (rgb.clip(-1, 1) + 1)).astype(np.uint8)
    if not 0 <= low <= high <= 255:
        raise DataError(
            f"{path}: colours must lie in 0-255, 0-1, -1 to 1 or 16 bits, found {low} to {high}"
        )
    return np.rint(rgb).astype(np.uint8)


def unpacked_colors(packed: np.ndarray) -> np.ndarray:
    """(N, 3) uint8 from (N,) numbers of 4 bytes, whose bits are 0xAARRGGBB as PCL has them."""
    native = np.ascontiguousarray(packed, packed.dtype.newbyteorder("<"))
    return native.view(np.uint8).reshape(-1, 4)[:, 2::-1]
