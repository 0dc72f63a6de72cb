"""Gaussian splats, as the centres of those Gaussians that can be seen."""

from __future__ import annotations

import gzip
import struct
from pathlib import Path

import numpy as np

from mmlang3d.structures.cloud import Cloud
from mmlang3d.utils.errors import DataError
from mmlang3d.utils.limits import check_limit

from .arrays import read_bin

_SPHERICAL_HARMONIC_0 = 0.28209479
_LEAST_OPACITY = 0.08  # below the 0.1 from which training starts every Gaussian
_SPZ_HEADER, _SPZ_MAGIC = struct.Struct("<4sIIBBBB"), b"NGSP"
_SPZ_COLOR_SCALE = 0.15  # of a harmonic, so that colours beyond white still fit into a byte
_SPZ_REMEDY = "Only versions 2 and 3 of SPZ are read. Export it as one of those, or as PLY."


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


def read_spz(path: Path) -> Cloud:
    """Scaniverse's gzip of a header, then centres of 24 bits, opacities, colours and the rest."""
    with path.open("rb") as file:
        if file.read(4) == _SPZ_MAGIC:  # later versions leave their header uncompressed
            raise DataError(f"{path}: is a later version of SPZ. {_SPZ_REMEDY}")
    with gzip.open(path) as stream:
        header = _SPZ_HEADER.unpack(stream.read(_SPZ_HEADER.size))
        magic, version, count, _, fraction_bits, *_ = header
        if magic != _SPZ_MAGIC:
            raise DataError(f"{path}: is compressed, but not SPZ")
        if version not in (2, 3):
            raise DataError(f"{path}: is version {version} of SPZ. {_SPZ_REMEDY}")
        check_limit(count, "points", path)
        fixed, opacities, colors = (
            np.frombuffer(stream.read(count * width), np.uint8).reshape(count, width)
            for width in (9, 1, 3)
        )
    # Shifting the three bytes to the top of an int32 keeps their sign.
    whole = np.pad(fixed.reshape(count, 3, 3), ((0, 0), (0, 0), (1, 0))).view("<i4")[..., 0] >> 8
    centers = visible_centers(whole / 2.0**fraction_bits, opacities[:, 0] / 255)
    return Cloud(centers, harmonic_colors((colors / 255 - 0.5) / _SPZ_COLOR_SCALE), up="y")
