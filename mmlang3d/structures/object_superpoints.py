"""A scan's superpoints, and which of them each candidate object has."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class ObjectSuperpoints:
    """For P superpoints and M candidates. It stays on the host, since a model needs it only once.

    Attributes:
        key: is the same only for the same superpoints and candidates.
        superpoints: the fields of ``ops.Superpoints``.
        ids, boxes, labels: (M,), (M, 6) and (M,), of all the scan's candidates.
        shares: (M, P) how much of each superpoint belongs to each, from 0 to 1.
    """

    key: str
    superpoints: dict[str, np.ndarray]
    ids: np.ndarray
    boxes: np.ndarray
    labels: np.ndarray
    shares: np.ndarray
