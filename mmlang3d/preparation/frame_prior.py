"""The scale and up-axis prior: how much a scan looks like a room, for each way up and at each size.

Rooms have a floor, seats at 0.45 m, tables at 0.75 m, doors that end at 2 m and a ceiling above
them. Small networks score how the scan's surfaces are spread over the height, were it of a given
size, and their scores are averaged. benchmarks/accuracy/fit_frame_prior.py fits them to generated
rooms.

Shapes: D directions, S sizes, R hypotheses, F features.
"""

from __future__ import annotations

from functools import cache
from pathlib import Path

import numpy as np

from .profiles import LEVELS, STANCES, STEP, Profiles

WEIGHTS = Path(__file__).with_name("frame_prior.npz")
_SIZE_STEPS = np.arange(-35, 87)
SIZES = STEP**_SIZE_STEPS  # the heights that a scan may have: 0.25 to 29 metres
# The bands of height that the network sees end here, in metres. They are finest among the tables.
_BAND_TOPS = (
    0.08, 0.18, 0.3, 0.38, 0.44, 0.5, 0.56, 0.62, 0.675, 0.73, 0.79, 0.855, 0.925, 1.0, 1.17, 1.37,
    1.6, 1.8, 1.95, 2.1, 2.3, 2.55, 2.9, 3.4, 4.5, 40,
)  # fmt: skip
_BAND_STEPS = np.rint(np.log(_BAND_TOPS) / np.log(STEP)).astype(int)
_HEAD_HIGH = _BAND_TOPS.index(2.1)


def features_of(profiles: Profiles, rows: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """(R, F), for hypotheses that each take one of the profiles' ``rows`` to one of ``SIZES``."""
    # Sizes and levels go by the same steps, so a size only shifts the bands along a profile.
    levels = _BAND_STEPS - _SIZE_STEPS[sizes, None] - LEVELS[0]
    below = profiles.counts[rows[:, None], levels.clip(0, len(LEVELS) - 1)]
    # As shares of what is within reach, so that a high roof or another storey changes little.
    reachable = below[:, _HEAD_HIGH, :STANCES].sum(1) + 0.02 * below[:, -1, :STANCES].sum(1)
    bands = np.diff(below, axis=1, prepend=np.float32(0)).reshape(len(rows), -1)
    bands = np.sqrt(bands * (50 / reachable[:, None])).clip(max=6)
    size = np.log(SIZES[sizes, None]).astype(np.float32)
    lengths = profiles.lengths[rows] + size - np.array([1, 1, 1, -2], np.float32)
    return np.hstack([bands, lengths, size - 1])


def prior_log_odds(profiles: Profiles) -> np.ndarray:
    """(D, S): the log odds of each direction and size, but for a constant."""
    rows, sizes = np.indices((len(profiles.heights), len(SIZES)))
    values = features_of(profiles, rows.ravel(), sizes.ravel())
    *hidden, last = _layers()
    for layer in hidden:
        values = (values @ layer[:, :-1] + layer[:, -1:]).clip(0)
    return (values @ last[:, :-1]).mean(0).reshape(rows.shape).astype(np.float64)


@cache
def _layers() -> list[np.ndarray]:
    """Each has a matrix for each network, with its bias as the last row."""
    with np.load(WEIGHTS) as file:
        return [file[name].astype(np.float32) for name in sorted(file)]
