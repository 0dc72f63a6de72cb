"""Where the room lies in a cloud: its unit, its up, its walls and its floors."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import numpy as np

from mmlang3d.geometry.floor import floor_height
from mmlang3d.structures.frame import METRES_PER_UNIT, Frame
from mmlang3d.utils.errors import DataError

from .cleaning import Cleaned
from .facets import Facets, spread_of
from .orientation import Orientation, orientation_of
from .outdoors import is_outdoors
from .scale_and_up import likeliest_hypothesis
from .storeys import find_floors

_WIDEST, _WIDEST_CLOSE_UP = 1e6, 4  # metres
_COARSEST, _FEW_FACETS = 0.6, 1000  # a few facets of so many metres show no floor and no walls
_UNIT_NAMES = {"cm": "centimetres", "mm": "millimetres", "in": "inches", "ft": "feet"}


class FrameEstimate(NamedTuple):
    """``frame``, ``floors`` and ``steps`` are as in a ``Room``. ``plan`` is in square metres."""

    frame: Frame
    floors: tuple[float, ...]
    steps: tuple[str, ...]
    plan: float


def estimate_frame(
    clean: Cleaned,
    path: Path,
    up: str | None = None,
    units: str | None = None,
    align: bool | None = None,
    scale: float | None = None,
) -> FrameEstimate:
    """The options are those of ``read_own_scan``. ``path`` names the scan in messages."""
    facets = Facets.of(clean.surface)
    known_units = units or ("m" if scale else clean.cloud.units)
    hypothesis = likeliest_hypothesis(facets, up, clean.cloud.up, known_units, scale or 1.0)
    if hypothesis is None:
        size = " x ".join(f"{side:.3g}" for side in np.ptp(clean.surface, axis=0))
        raise DataError(
            f"{path}: it is {size} units large, and does not look like a room at any one scale, "
            "whichever way is up. To read it all the same, give its unit with --units, or the "
            "metres in one of its units with --scale; and its up axis with --up."
        )
    metres = METRES_PER_UNIT[hypothesis.units] * hypothesis.scale
    is_close_up = hypothesis.scale == 1 and metres * spread_of(facets.centers)[2] < _WIDEST_CLOSE_UP
    may_be_outdoors = not (units or scale or is_close_up) and hypothesis.vertical is not None
    if may_be_outdoors and is_outdoors(facets):
        raise DataError(
            f"{path}: it looks like an outdoor scene, with ground but no walls, or with trees. The "
            "models know only rooms. To read it all the same, give its unit with --units."
        )
    orientation = Orientation(up or clean.cloud.up, np.eye(3))
    side = facets.side * metres
    is_coarse = side > _COARSEST and len(facets.centers) < _FEW_FACETS
    if hypothesis.vertical is not None and not is_coarse:
        orientation = orientation_of(facets.normals, hypothesis.vertical, up, align)

    alignment = np.eye(4)
    alignment[:3, :3] = orientation.rotation
    frame = Frame(orientation.up, hypothesis.units, alignment, hypothesis.scale)
    surface, centers = frame.to_model(clean.surface), frame.to_model(facets.centers)
    if not np.abs(surface).max() < _WIDEST:
        raise DataError(f"{path}: its points lie over 1,000 km apart, so it is not a room")
    # The room's middle comes to lie above the origin, and its lowest points at height 0.
    low, high = np.percentile(surface, [1, 99], axis=0)
    base = np.array([*(low + high)[:2] / 2, low[2]])
    alignment[:3, 3] = -base - frame.to_model(clean.origin)

    normals, ground = facets.normals @ frame.rotation.T, floor_height(surface[:, 2]) - low[2]
    floors = () if is_coarse else find_floors(centers - base, normals, side, ground)
    said = {
        f"took {frame.up} as up": frame.up != "z",
        _scaling(frame, is_estimate=not known_units): frame.metres != 1,
        f"levelled the floor by {_degrees(orientation.tilt)}": orientation.tilt,
        f"rotated the walls by {_degrees(-orientation.yaw)}": orientation.yaw,
        f"found {len(floors)} storeys": floors,
    }
    steps = tuple(text for text, was_done in said.items() if was_done)
    return FrameEstimate(frame, floors, steps, float((high - low)[:2].prod()))


def _scaling(frame: Frame, is_estimate: bool) -> str:
    step = f"scaled lengths by {frame.metres:g}"
    if is_estimate and frame.units != "m":
        return f"{step} (they look like {_UNIT_NAMES[frame.units]})"
    return f"{step} (estimated from the room)" if is_estimate else step


def _degrees(angle: float) -> str:
    return f"{np.rad2deg(angle):.0f}\N{DEGREE SIGN}"
