"""Whether a box is of a size that a noun's things usually have. Shapes: M objects."""

from __future__ import annotations

import csv
from functools import cache
from pathlib import Path

import numpy as np

from .naming import NARROWER, kinship, name_of

_BLUR = 0.08  # metres by which a scan thickens things
_SPREAD = 0.25  # as the log of a ratio
_ODD = 0.02  # the share of things that have no usual size, or are seen only in part


@cache
def usual_sizes() -> tuple[list[str], np.ndarray]:
    """Kinds, each with the least and the most (kinds, 3, 2) of its width, depth and height."""
    _, *rows = csv.reader((Path(__file__).parent / "words/sizes.csv").read_text().splitlines())
    bounds = np.array([row[1:] for row in rows], float).reshape(-1, 3, 2)
    return [name_of(row[0]).kind for row in rows], bounds


class Sizes:
    """The ``sizes`` (M, 3) of a room's boxes, beside the usual ones."""

    def __init__(self, sizes: np.ndarray) -> None:
        self._kinds, bounds = usual_sizes()
        ranges = np.log(bounds + _BLUR)
        # A box may lie either way along the walls.
        logs = np.log(np.stack([sizes, sizes[:, [1, 0, 2]]]) + _BLUR)[:, :, None]
        beyond = np.maximum(ranges[..., 0] - logs, logs - ranges[..., 1]).clip(0)
        self._fits = np.exp(-0.5 * ((beyond / _SPREAD) ** 2).sum(-1).min(0))

    def fit(self, noun: str) -> np.ndarray:
        """(M,) from near 0 to 1; all 1 for a noun whose size is not known."""
        said = name_of(noun).kind
        is_meant = [bool(said and kind) and kinship(said, kind) >= NARROWER for kind in self._kinds]
        if not any(is_meant):
            return np.ones(len(self._fits))
        return _ODD + (1 - _ODD) * self._fits[:, is_meant].max(1)
