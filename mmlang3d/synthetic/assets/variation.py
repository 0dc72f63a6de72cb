"""Many shapes from few: flipped, warped, slumped, and joined from the halves of two."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from .solids import Solid, stretched


def warped(solids: list[Solid], size: np.ndarray, rng: Generator) -> list[Solid]:
    """Other proportions within the same ``size`` (3,): the middle moves up or down, and in or out.

    Faces that were upright or level stay so.
    """
    rise, spread = rng.uniform(-0.25, 0.25, 2)
    varied = []
    for solid in solids:
        vertices = solid.vertices.copy()
        across, up = 2 * vertices[:, 0] / size[0], vertices[:, 2] / size[2]
        vertices[:, 0] *= 1 + spread * (1 - np.abs(across))
        vertices[:, 2] *= 1 + rise * (1 - up)
        varied.append(Solid(vertices, solid.faces, solid.material))
    return varied


def slumped(solids: list[Solid], size: np.ndarray, rng: Generator) -> list[Solid]:
    """Tipped forwards or backwards and dented, as soft things lie, within the same ``size``."""
    angle, amount, seed = rng.normal(0, 0.4), rng.uniform(0, 0.025), rng.integers(2**31)
    # One seed gives all parts the same dents, so that they stay together.
    dented = [solid.crumpled(amount, 0.5, np.random.default_rng(seed)) for solid in solids]
    return stretched([solid.tilted(angle) for solid in dented], size)


def scaled(solids: list[Solid], factors: np.ndarray) -> list[Solid]:
    """By ``factors`` (3,), about the origin."""
    return [Solid(solid.vertices * factors, solid.faces, solid.material) for solid in solids]


def flipped(solids: list[Solid]) -> list[Solid]:
    """With left and right swapped."""
    return scaled(solids, np.array([-1, 1, 1]))


def joined(lower: list[Solid], upper: list[Solid], height: float) -> list[Solid]:
    """What ``lower`` has below ``height``, and what ``upper`` has above it."""
    halves = [_cut(solid, height, -1) for solid in lower]
    halves += [_cut(solid, height, 1) for solid in upper]
    return [solid for solid in halves if len(solid.faces)]


def _cut(solid: Solid, height: float, side: int) -> Solid:
    is_kept = side * (solid.vertices[:, 2] - height) > 0
    vertices = solid.vertices.copy()
    vertices[~is_kept, 2] = height
    return replace(solid, vertices=vertices, faces=solid.faces[is_kept[solid.faces].any(1)])
