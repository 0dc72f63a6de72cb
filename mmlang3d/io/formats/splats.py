"""Gaussian splats, as the centres of those Gaussians that can be seen."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from mmlang3d.structures.cloud import Cloud

from .arrays import read_bin

_SPHERICAL_HARMONIC_0 = 0.28209479
_LEAST_OPACITY = 0.08  # below the 0.1 from which training starts every Gaussian


def harmonic_colors(harmonics: np.ndarray) -> np.ndarray:
    """(N, 3) uint8 from the harmonics of degree 0."""
    rgb = 0.5 + _SPHERICAL_HARMONIC_0 * np.nan_to_num(harmonics)
    return np.rint(255 * rgb.clip(0, 1)).astype(np.uint8)


def visible_centers(centers: np.ndarray, opacities: np.ndarray) -> np.ndarray:
    """``centers`` (N, 3), with NaN where the opacity (N,), from 0 to 1, is next to none."""
    return np.where(opacities[:, None] < _LEAST_OPACITY, np.float32("nan"), centers)


def read_splat(path: Path) -> Cloud:
    """The web viewers' rows of 32 bytes: centre and scale as floats, then RGBA and a rotation."""
    rows = read_bin(path, np.uint8, 32)
    centers = rows[:, :12].copy().view("<f4")
    return Cloud(visible_centers(centers, rows[:, 27] / 255), rows[:, 24:27])
