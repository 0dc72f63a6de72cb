"""Texture images, and the conversion between linear light and sRGB."""

from __future__ import annotations

from pathlib import Path
from typing import BinaryIO

import numpy as np

from mmlang3d.utils.limits import check_limit

_LARGEST_SIDE = 4096  # pixels; finer detail would be lost in every use that we make of it


def read_image(source: Path | BinaryIO, place: object) -> np.ndarray:
    """(height, width, 3) uint8. Raises OSError if it is missing or damaged."""
    from PIL import Image

    with Image.open(source) as image:
        check_limit(image.width * image.height, "pixels in a texture", place)
        image.thumbnail((_LARGEST_SIDE, _LARGEST_SIDE))
        return np.asarray(image.convert("RGB"))


def file_beside(scan: Path, name: str) -> Path:
    """The file that a scan names. Exporters write Windows separators, and their own folders."""
    relative = Path(name.strip().strip('"').replace("\\", "/"))
    is_inside = not relative.is_absolute() and ".." not in relative.parts
    if is_inside and (scan.parent / relative).is_file():
        return scan.parent / relative
    return scan.parent / relative.name


def unread_warning(name: object) -> str:
    return f"{name}, which the scan names for its colours, is missing or damaged."


def to_srgb(linear: np.ndarray) -> np.ndarray:
    """uint8 from linear light between 0 and 1."""
    linear = np.nan_to_num(linear).clip(0, 1)
    encoded = np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
    return np.rint(255 * encoded).astype(np.uint8)


def to_linear(encoded: np.ndarray) -> np.ndarray:
    """Linear light from sRGB, both between 0 and 1."""
    return np.where(encoded <= 0.04045, encoded / 12.92, ((encoded + 0.055) / 1.055) ** 2.4)
