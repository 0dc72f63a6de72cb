"""Between sRGB, as files and screens hold colours, and the linear light in which they mix."""

from __future__ import annotations

import numpy as np

MEAN_COLOR = np.array([109.8, 97.2, 83.8], dtype=np.float32)  # ScanNet's, in sRGB


def to_srgb(linear: np.ndarray) -> np.ndarray:
    """uint8 from linear light between 0 and 1."""
    linear = np.nan_to_num(linear).clip(0, 1)
    encoded = np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
    return np.rint(255 * encoded).astype(np.uint8)


def to_linear(encoded: np.ndarray) -> np.ndarray:
    """Linear light from sRGB, both between 0 and 1."""
    return np.where(encoded <= 0.04045, encoded / 12.92, ((encoded + 0.055) / 1.055) ** 2.4)
