"""The images and other files that a scan names."""

from __future__ import annotations

import io
import os
from pathlib import Path

import numpy as np

from mmlang3d.utils.limits import check_limit

_LARGEST_SIDE = 4096  # pixels; finer detail would be lost in every use that we make of it


def read_image(source: Path | io.BytesIO, place: object) -> np.ndarray:
    """(height, width, 3) uint8. Raises OSError if it is missing or damaged."""
    from PIL import Image

    with Image.open(source) as image:
        check_limit(image.width * image.height, "pixels in a texture", place)
        if image.mode.startswith("I"):  # 16-bit grey, which Pillow would clip to white
            return (np.asarray(image) >> 8).astype(np.uint8)[..., None].repeat(3, axis=2)
        if image.format == "JPEG" and image.mode == "RGB" and max(image.size) <= _LARGEST_SIDE:
            return _decoded_jpeg(source)
        image.thumbnail((_LARGEST_SIDE, _LARGEST_SIDE), reducing_gap=1)
        return np.asarray(image.convert("RGB"))


def _decoded_jpeg(source: Path | io.BytesIO) -> np.ndarray:
    """OpenCV gives Pillow's pixels in under half the time, since it decodes into an array."""
    import cv2

    content = source.read_bytes() if isinstance(source, Path) else source.getvalue()
    flags = cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION
    pixels = cv2.imdecode(np.frombuffer(content, np.uint8), flags)
    if pixels is None:
        raise OSError("the JPEG is cut short or damaged")
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB, dst=pixels)


def file_beside(scan: Path, name: str, named_in: Path | None = None) -> Path:
    """The file under the scan's folder that the scan names, or that ``named_in`` beside it does.

    Exporters write Windows separators, their own machine's folders, and any letter case.
    """
    written = Path(name.strip().strip('"').replace("\\", "/"))
    tails = [Path(*written.parts[start:]) for start in range(len(written.parts))]
    top = Path(os.path.abspath(scan.parent))
    for tail in tails:
        for folder in ((named_in or scan).parent, top):
            path = Path(os.path.abspath(folder / tail))
            if path.is_relative_to(top) and (found := _in_any_case(top, path.relative_to(top))):
                return found
    return scan.parent / written.name


def _in_any_case(folder: Path, relative: Path) -> Path | None:
    for part in relative.parts:
        if not os.path.isdir(folder):
            return None
        alike = (path for path in folder.iterdir() if path.name.lower() == part.lower())
        folder = folder / part if os.path.exists(folder / part) else next(alike, folder / part)
    return folder if os.path.isfile(folder) else None


def unread_warning(name: object) -> str:
    return f"{name}, which the scan names for its colours, is missing or damaged."
