"""Textures that stay PNG until they are looked at, since only pictures need them."""

from __future__ import annotations

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from mmlang3d.utils.errors import DataError

from .images import read_image


class PngImages(Sequence[np.ndarray]):
    """Each of the PNG ``files`` as (height, width, 3) uint8. ``path`` names them in messages."""

    def __init__(self, files: list[bytes], path: Path) -> None:
        self.files, self._path = files, path
        self._decoded: dict[int, np.ndarray] = {}

    @classmethod
    def of(cls, images: Sequence[np.ndarray], path: Path) -> PngImages:
        return images if isinstance(images, PngImages) else cls(list(map(_encoded, images)), path)

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, number: Any) -> Any:
        if number not in self._decoded:
            content = io.BytesIO(self.files[number])
            try:
                self._decoded[number] = read_image(content, self._path)
            except OSError as error:
                raise DataError(f"{self._path}: texture {number} is damaged: {error}") from None
        return self._decoded[number]


def _encoded(image: np.ndarray) -> bytes:
    content = io.BytesIO()
    Image.fromarray(image).save(content, "png", compress_level=1)
    return content.getvalue()
