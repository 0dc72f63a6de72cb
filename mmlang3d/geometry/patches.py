"""Cut a scan into patches: small pieces of surface, each of one slope and one colour.

Plain walls become a few large patches and clutter many small ones, so that a thousand tokens can
hold a room and still keep a cup apart from its table. Lengths are metres, and z is up.

Shapes: N points, M cells, P patches, E links.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_matrix, csr_matrix
from scipy.spatial import cKDTree

CELL = 0.04  # metres
_NORMAL_NEIGHBORS = 12
_LINKS = 6  # to the nearest cells
_LONGEST_LINK = 0.16  # metres
# Each of these differences costs as much as a turn of the surface by 45 degrees.
_DISTANCE, _STEP, _TINT = 0.33, 0.015, 55.0  # metres along it, metres off it, and RGB from 0 to 255
# Cheap merges go first: each round allows this share of the highest cost.
_ROUNDS = (1 / 16, 1 / 8, 1 / 8, 1 / 4, 1 / 4, 1 / 2, 1 / 2, 1, 1, 1, 1, 1)
_ROWS, _COLUMNS = np.array([(0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2)]).T
# With these, the dot product of two symmetric matrices' six entries is that of all nine.
_ENTRY_WEIGHTS = np.sqrt(np.array([1, 1, 1, 2, 2, 2], np.float32))


@dataclass(frozen=True, eq=False)
class Patches:
    """The P patches of a scan.

    Attributes:
        of_points: (N,) each point's patch.
        centers, low, high: (P, 3) the mean of each patch's cells, and the corners of their box.
        spreads: (P, 3, 3) the covariance of the cells' places.
        slopes: (P, 3, 3) the mean outer product of their normals, which has no sign to get wrong.
        colors: (P, 4) the mean RGB, from 0 to 255, and its standard deviation.
        cells: (P,) how many cells each has.
        contacts: (P, P) how many links join two patches.
    """

    of_points: np.ndarray
    centers: np.ndarray
    low: np.ndarray
    high: np.ndarray
    spreads: np.ndarray
    slopes: np.ndarray
    colors: np.ndarray
    cells: np.ndarray
    contacts: csr_matrix


def cut_into_patches(points: np.ndarray, colors: np.ndarray, max_cost: float = 5.0) -> Patches:
    """From ``points`` (N, 3) and RGB ``colors`` (N, 3). A higher ``max_cost`` gives larger patches.

    The points are pooled into cells, and neighbours merge as in Ward's clustering.
    """
    cell_of = cells_of(points, CELL)
    xyz, rgb = np.split(mean_by_group(np.hstack([points, colors]), cell_of), 2, axis=1)
    ranks = np.minimum(np.arange(_NORMAL_NEIGHBORS), len(xyz) - 1) + 1
    distances, nearest = cKDTree(xyz, balanced_tree=False).query(xyz, ranks)
    slopes = _slopes(xyz, nearest)
    traits = np.hstack([xyz / _DISTANCE, slopes * _ENTRY_WEIGHTS, rgb / _TINT])
    is_linked = distances[:, : _LINKS + 1] < _LONGEST_LINK
    linked = np.where(is_linked, nearest[:, : _LINKS + 1], nearest[:, :1])
    links = np.stack([np.arange(len(xyz)).repeat(_LINKS), linked[:, 1:].ravel()])
    patch_of = _merged(traits, links, max_cost)
    for _ in range(2):
        patch_of = _reassigned(traits, linked, patch_of)

    centers, tints = mean_by_group(xyz, patch_of), mean_by_group(rgb, patch_of)
    offsets = xyz - centers[patch_of]
    variance = mean_by_group(np.square(rgb - tints[patch_of]), patch_of).mean(1)
    cells = np.bincount(patch_of)
    ordered, starts = xyz[np.argsort(patch_of)], np.cumsum(cells) - cells
    contacts = coo_matrix((np.ones(links.shape[1]), tuple(patch_of[links])), (len(cells),) * 2)
    return Patches(
        patch_of[cell_of],
        centers,
        np.minimum.reduceat(ordered, starts),
        np.maximum.reduceat(ordered, starts),
        _matrices(mean_by_group(offsets[:, _ROWS] * offsets[:, _COLUMNS], patch_of)),
        _matrices(mean_by_group(slopes, patch_of)),
        np.column_stack([tints, np.sqrt(variance)]),
        cells,
        (contacts + contacts.T).tocsr(),
    )


def neighbors_of(patches: Patches, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each patch's ``count`` nearest, and its links to each; both (P, count).

    Itself and those that touch it come first. A scan with too few patches repeats the farthest.
    """
    centers = patches.centers
    ranks = np.minimum(np.arange(count), len(centers) - 1) + 1
    nearest = cKDTree(centers).query(centers, ranks)[1]
    own = np.arange(len(centers)).repeat(count)
    links = np.asarray(patches.contacts[own, nearest.ravel()]).reshape(nearest.shape)
    is_apart = (links == 0) & (nearest != nearest[:, :1])
    order = np.argsort(is_apart, axis=1, kind="stable")
    return np.take_along_axis(nearest, order, 1), np.take_along_axis(links, order, 1)


def cells_of(points: np.ndarray, side: float) -> np.ndarray:
    """(N,) the number of each point's cell in a grid, counting only the cells that have a point."""
    in_cells = ((points - points.min(0)) / side).astype(np.int64)
    return np.unique(in_cells @ (2**42, 2**21, 1), return_inverse=True)[1]


def mean_by_group(rows: np.ndarray, group_of: np.ndarray) -> np.ndarray:
    """(G, C) float32 from ``rows`` (N, C) and each one's group (N,). No group may be empty."""
    counts = np.bincount(group_of)
    return np.stack([np.bincount(group_of, column) / counts for column in rows.T], 1).astype("f4")


def _matrices(entries: np.ndarray) -> np.ndarray:
    return entries[:, [[0, 3, 4], [3, 1, 5], [4, 5, 2]]]


def _slopes(xyz: np.ndarray, nearest: np.ndarray) -> np.ndarray:
    """(M, 6): the outer product of each cell's normal, or a blend where it has no one normal."""
    x, y, z = (axis[nearest] for axis in np.ascontiguousarray(xyz.T))
    offsets = [values - values.mean(1, keepdims=True) for values in (x, y, z)]
    xx, yy, zz, xy, xz, yz = (
        np.einsum("ij,ij->i", offsets[a], offsets[b]) + 1e-4 * (a == b)
        for a, b in zip(_ROWS, _COLUMNS, strict=True)
    )
    # The adjugate is the inverse but for a factor, so the thinnest direction prevails in it.
    diagonal = [yy * zz - yz**2, xx * zz - xz**2, xx * yy - xy**2]
    adjugate = np.stack([*diagonal, xz * yz - xy * zz, xy * yz - xz * yy, xy * xz - xx * yz], 1)
    return adjugate / np.sum(diagonal, axis=0)[:, None]


def _unlikeness(a: np.ndarray, b: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """(E,) for two rows of traits (E, 12), on a surface with the weighted ``slopes`` (E, 6)."""
    difference = a - b
    step = difference[:, _ROWS] * difference[:, _COLUMNS] * _ENTRY_WEIGHTS
    off_surface = np.einsum("ij,ij->i", step, slopes) * (_DISTANCE / _STEP) ** 2
    return np.einsum("ij,ij->i", difference, difference) + off_surface


def _merged(traits: np.ndarray, links: np.ndarray, max_cost: float) -> np.ndarray:
    """(M,) each cell's patch. In a round, two that are each other's cheapest neighbour merge."""
    patch_of, means, sizes = np.arange(len(traits)), traits, np.ones(len(traits), np.float32)
    for number, share in enumerate(_ROUNDS):
        count = len(sizes)
        keys = np.unique(links.min(0) * count + links.max(0))
        a, b = links = np.stack(np.divmod(keys[keys % (count + 1) != 0], count))
        ours, theirs = means[a], means[b]
        # The part of a normal that is only noise must not make a surface seem to have a step.
        flat = _flat_part((ours[:, 3:9] + theirs[:, 3:9]) / 2)
        costs = _unlikeness(ours, theirs, flat) / (1 / sizes[a] + 1 / sizes[b])
        allowed = np.flatnonzero(costs < share * max_cost)
        dearest_first = links[:, allowed[np.argsort(-costs[allowed])]].T
        own, best = np.arange(count), np.arange(count)
        best[dearest_first.ravel()] = dearest_first[:, ::-1].ravel()  # the last one stands
        is_paired = best[best] == own
        leader = np.where(is_paired, np.minimum(own, best), own)
        if number < 4:  # while all are small, a pair takes in those that chose either of them
            leader = np.where(is_paired[best], leader[best], leader)
        merged = np.unique(leader, return_inverse=True)[1]
        means = mean_by_group(means * sizes[:, None], merged) / mean_by_group(
            sizes[:, None], merged
        )
        patch_of, links = merged[patch_of], merged[links]
        sizes = np.bincount(merged, sizes).astype(np.float32)
    return patch_of


def _flat_part(slopes: np.ndarray) -> np.ndarray:
    """Weighted ``slopes`` (E, 6) to the fourth power, which leaves only a clear normal."""
    entries = np.ascontiguousarray((slopes / _ENTRY_WEIGHTS).T)
    return np.stack(_squared(*_squared(*entries)), axis=1) * _ENTRY_WEIGHTS


def _squared(*entries: np.ndarray) -> tuple[np.ndarray, ...]:
    """Of symmetric matrices, each of whose six entries is (E,). NumPy's product is far slower."""
    xx, yy, zz, xy, xz, yz = entries
    return (
        xx * xx + xy * xy + xz * xz,
        xy * xy + yy * yy + yz * yz,
        xz * xz + yz * yz + zz * zz,
        xy * (xx + yy) + xz * yz,
        xz * (xx + zz) + xy * yz,
        yz * (yy + zz) + xy * xz,
    )


def _reassigned(traits: np.ndarray, linked: np.ndarray, patch_of: np.ndarray) -> np.ndarray:
    """Each cell on a border goes to the likest patch among its ``linked`` cells' (M, links + 1)."""
    means, options = mean_by_group(traits, patch_of), patch_of[linked]
    border = np.flatnonzero((options != options[:, :1]).any(1))
    options, flat = options[border], _flat_part(means[:, 3:9])
    costs = [_unlikeness(traits[border], means[other], flat[other]) for other in options.T]
    patch_of = patch_of.copy()
    patch_of[border] = options[np.arange(len(border)), np.argmin(costs, axis=0)]
    return np.unique(patch_of, return_inverse=True)[1]
