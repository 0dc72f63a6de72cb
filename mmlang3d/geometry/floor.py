"""Where a level room's floor lies."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

_SLICE = 0.02  # metres
_SEARCHED = 0.4  # metres above the lowest points
_SAG = 0.12  # metres by which a scanned floor may dip, and less than any slab is thick


def floor_height(heights: np.ndarray) -> float:
    """The fullest level among the lowest of a scan's z values (N,), in metres.

    The lowest points alone would mislead: real scans have noise and reflections below the floor.
    """
    sample = heights[:: 1 + len(heights) // 20_000]
    bottom = np.percentile(sample, 0.5) - 2 * _SLICE
    counts, edges = np.histogram(sample, round(_SEARCHED / _SLICE), (bottom, bottom + _SEARCHED))
    smooth = np.convolve(counts, (1, 2, 3, 2, 1), mode="same")
    lowest_full = np.argmax(smooth >= 0.9 * smooth.max())
    return float(edges[lowest_full] + _SLICE)


def storey_of(heights: np.ndarray, floors: Sequence[float]) -> np.ndarray:
    """The storey, from 0, of each of the ``heights``, among ``floors`` that are listed upwards."""
    return np.searchsorted(np.array(floors[1:]) - _SAG, heights)
