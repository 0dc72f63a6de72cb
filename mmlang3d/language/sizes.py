"""Whether a box is of a size that a noun's things usually have. Shapes: M objects."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .naming import NARROWER, kinship, name_of

# A label, with the least and the most (3, 2) of its width, depth and height in metres.
UsualSize = tuple[str, Sequence[tuple[float, float]]]

_BLUR = 0.08  # metres by which a scan thickens things
_SPREAD = 0.25  # as the log of a ratio
_ODD = 0.05  # the share of things that have no usual size, or are seen only in part


class Sizes:
    """The ``sizes`` (M, 3) of a room's boxes, beside the ``usual`` ones."""

    def __init__(self, sizes: np.ndarray, usual: Sequence[UsualSize]) -> None:
        self._kinds = [name_of(label).kind for label, _ in usual]
        ranges = np.log(np.reshape([bounds for _, bounds in usual], (-1, 3, 2)) + _BLUR)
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
