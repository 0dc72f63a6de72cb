"""The likeliest hypothesis about a scan: which way is up, and how long its unit is.

What a scan looks like is weighed against how files are usually saved. Most are in metres and have
their format's axis up, so it takes strong evidence to rescale a scan or to flip it.

Shapes: D directions, S sizes.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from mmlang3d.structures.frame import METRES_PER_UNIT, UPRIGHT

from .facets import UPRIGHT_WITHIN, Facets, room_axes, shares_along
from .frame_prior import SIZES, prior_log_odds
from .profiles import STEP, directions_of, profiles_of


def _by_size(odds: dict[float, float]) -> np.ndarray:
    """(S,), from the ``odds`` of a few heights in metres."""
    return np.exp(np.interp(np.log(SIZES), np.log(list(odds)), np.log(list(odds.values()))))


_FEWEST_FACETS = 120
_LEAST_FLAT, _LEAST_ACROSS = 0.17, 0.02  # shares of the surface; a ball has 0.07 along any axes
_PLAIN_METRES = (1.0, 120.0)  # the width at which a few points are taken to be in metres
_CAUTION = 1.2  # divides the network's log odds, since real rooms are not generated ones
_OVERSHOOT = 1.02  # by which the network overrates the size of real rooms
# How common each unit is, against 1 for all scales of no unit within a factor of e. Metres are the
# likeliest where they give a usual room's height. These odds were chosen on real rooms.
_METRE_ODDS = _by_size({1.45: 12, 2.1: 150, 3.4: 150, 4.3: 12})
_UNIT_ODDS = {"cm": 2.0, "mm": 2.0, "in": 1.5, "ft": 2.0}
# A scan is sooner rescaled to a usual room's height than to a close-up's or a hall's.
_SIZE_ODDS = _by_size({1.2: 0.05, 1.6: 0.15, 2: 1, 2.9: 1, 4: 0.12})
_OTHER_SIZES = (
    1e-3  # the probability that a scan of known unit is of no size that the network expects
)
_NEAR = np.log(1.2)  # scales this close to one another are one hypothesis
_LEAST_CERTAINTY = 0.4  # that an estimated scale is so near to the real one


class Hypothesis(NamedTuple):
    """``vertical`` (3,) points up, or is None if the scan shows no planes to tell by. A length in
    ``units``, times ``scale``, is true."""

    vertical: np.ndarray | None
    units: str
    scale: float


def likeliest_hypothesis(
    facets: Facets, up: str | None, presumed_up: str, units: str | None, scale: float
) -> Hypothesis | None:
    """None if the scan's unit is unknown, and no hypothesis makes it look like a room.

    Args:
        up, units: None unless they are known.
        presumed_up: the axis that the file's format suggests.
        scale: multiplies known ``units``.
    """
    if len(facets.centers) < _FEWEST_FACETS:
        width = np.ptp(facets.centers, axis=0).max()
        is_plain = _PLAIN_METRES[0] <= width <= _PLAIN_METRES[1]
        return Hypothesis(None, units or "m", scale) if units or is_plain else None
    axes = room_axes(facets.normals)
    is_flat = shares_along(facets.normals, axes).sum() > _LEAST_FLAT
    has_corners = np.mean(np.abs(facets.normals @ axes[2]) < UPRIGHT_WITHIN) > _LEAST_ACROSS
    if not units and not (is_flat and has_corners):
        return None
    if units and not is_flat:
        return Hypothesis(None, units, scale)

    directions, profiles = directions_of(axes), profiles_of(facets, axes)
    odds = prior_log_odds(profiles) / _CAUTION + _log_odds_of(directions, up, presumed_up)[:, None]
    probabilities = softmax(odds)
    log_scales = np.log(SIZES / _OVERSHOOT / profiles.heights[:, None])
    if units:
        at_scale = _densities(probabilities, log_scales, METRES_PER_UNIT[units] * scale)
        return Hypothesis(
            directions[np.argmax(at_scale + _OTHER_SIZES * probabilities.sum(1))], units, scale
        )

    rescaled = probabilities * _SIZE_ODDS
    in_units = {"m": _densities(probabilities * _METRE_ODDS, log_scales, 1.0)}
    for name, common in _UNIT_ODDS.items():
        in_units[name] = common * _densities(rescaled, log_scales, METRES_PER_UNIT[name])
    in_no_unit = rescaled.sum(1)
    row = np.argmax(in_no_unit + sum(in_units.values()))
    units = max(in_units, key=lambda name: in_units[name][row])
    if in_units[units][row] >= in_no_unit[row]:
        return Hypothesis(directions[row], units, 1.0)
    estimate = _estimate(rescaled[row] / in_no_unit[row], log_scales[row])
    if estimate is None:
        return None
    return Hypothesis(directions[row], "m", estimate if abs(np.log(estimate)) > _NEAR else 1.0)


def _log_odds_of(directions: np.ndarray, up: str | None, presumed_up: str) -> np.ndarray:
    """(D,): how usual it is for a file to have each direction up."""

    def angles(axis: str) -> np.ndarray:
        return np.rad2deg(np.arccos((directions @ UPRIGHT[axis][2]).clip(-1, 1)))

    if up:
        return np.where(np.arange(len(directions)) == angles(up).argmin(), 0, -np.inf)
    return np.max(
        [
            np.interp(angles(presumed_up), (4, 14, 35), (5.5, 2.75, 0)),
            np.interp(np.minimum(angles("y"), angles("z")), (4, 12, 35), (2.0, 1.0, 0)),
            np.interp(angles("-y"), (40, 60), (1.5, 0)),  # a camera's frame, at any usual pitch
        ],
        axis=0,
    )


def _densities(probabilities: np.ndarray, log_scales: np.ndarray, metres: float) -> np.ndarray:
    """(D,): the density of ``probabilities`` (D, S) where a unit is so many ``metres`` long."""
    rows = zip(log_scales, probabilities / np.log(STEP), strict=True)
    return np.array([np.interp(np.log(metres), at, row, 0, 0) for at, row in rows])


def _estimate(probabilities: np.ndarray, log_scales: np.ndarray) -> float | None:
    """The mean of the likeliest stretch of scales (S,), or None if no stretch stands out."""
    is_near = np.abs(log_scales - log_scales[:, None]) < _NEAR
    best = is_near[np.argmax(is_near @ probabilities)]
    if probabilities[best].sum() < _LEAST_CERTAINTY:
        return None
    return float(f"{np.exp(np.average(log_scales[best], weights=probabilities[best])):.3g}")
