"""Each step of ``build_superpoints`` in plain PyTorch. csrc/superpoints.cpp has the same constants.

A symmetric matrix is its six entries xx, yy, zz, xy, xz and yz. A normal tensor is the outer
product of a normal, which has no sign to get wrong. Shapes: N points, M voxels, P superpoints,
E links.
"""

from __future__ import annotations

import torch
from torch import Tensor

from mmlang3d.ops.points.reference import in_chunks, squared_distances

LINKS = 6  # from each voxel to its nearest
_LONGEST_LINK = 0.16  # metres
# Each of these differences costs as much as a bend of the surface by 45 degrees.
_DISTANCE, _STEP, _TINT = 0.33, 0.015, 55.0  # metres along it, metres off it, and RGB from 0 to 255
# Cheap merges go first: each round allows this share of the highest cost.
_ROUNDS = (1 / 16, 1 / 8, 1 / 8, 1 / 4, 1 / 4, 1 / 2, 1 / 2, 1, 1, 1, 1, 1)
_ROWS, _COLUMNS = [0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2]
# With these, the dot product of two symmetric matrices' six entries is that of all nine.
_ENTRY_WEIGHTS = torch.tensor([1, 1, 1, 2, 2, 2]).sqrt()


def as_matrices(entries: Tensor) -> Tensor:
    """(..., 6) to (..., 3, 3)."""
    return entries[..., [0, 3, 4, 3, 1, 5, 4, 5, 2]].unflatten(-1, (3, 3))


def nearest_neighbors(xyz: Tensor, count: int, reach: float) -> Tensor:
    """(N, count) int32, nearest first; ties go to the lowest index. ``reach`` is unused."""
    found = []
    for chunk in in_chunks(xyz[None], len(xyz)):
        keys = _sortable(squared_distances(chunk, xyz[None])[0], torch.arange(len(xyz)))
        found.append(keys.topk(count, largest=False).indices)
    return torch.cat(found).int()


def voxel_means(rows: Tensor, side: float) -> tuple[Tensor, Tensor]:
    """From xyz and RGB (N, 6): each point's voxel (N,), and each voxel's mean row (M, 6)."""
    places = ((rows[:, :3] - rows[:, :3].amin(0)) / side).long()
    voxel_of = _renumbered((places * torch.tensor([2**42, 2**21, 1])).sum(1))
    return voxel_of.int(), _means(rows, voxel_of)


def cluster_voxels(voxels: Tensor, nearest: Tensor, max_cost: float) -> tuple[Tensor, ...]:
    """Merge ``voxels`` (M, 6) as in Ward's clustering, given the ``nearest`` (M, 12) to each.

    Returns:
        Each voxel's superpoint (M,); itself and those that it is linked to (M, 7); and each
        superpoint's statistics (P, 26): centre, lowest and highest corner, covariance, mean normal
        tensor, mean RGB, its standard deviation, and the number of voxels.
    """
    (xyz, rgb), nearest, own = voxels.chunk(2, 1), nearest.long(), torch.arange(len(voxels))
    normals = _normal_tensors(xyz[nearest])
    features = torch.cat([xyz / _DISTANCE, normals * _ENTRY_WEIGHTS, rgb / _TINT], dim=1)
    near = nearest[:, 1 : LINKS + 1]
    is_linked = (xyz[near] - xyz[:, None]).square().sum(2) < _LONGEST_LINK**2
    linked = torch.cat([own[:, None], near.where(is_linked, own[:, None])], dim=1)
    labels = _merged(features, _links(linked), max_cost)
    for _ in range(2):
        labels = _reassigned(features, linked, labels)

    means = _means(voxels, labels)
    offsets, slots = voxels - means[labels], labels[:, None].expand(-1, 3)
    statistics = [
        means[:, :3],
        means[:, :3].scatter_reduce(0, slots, xyz, "amin", include_self=False),
        means[:, :3].scatter_reduce(0, slots, xyz, "amax", include_self=False),
        _means(offsets[:, _ROWS] * offsets[:, _COLUMNS], labels),
        _means(normals, labels),
        means[:, 3:],
        _means(offsets[:, 3:].square(), labels).mean(1, keepdim=True).sqrt(),
        labels.bincount()[:, None],
    ]
    return labels.int(), linked.int(), torch.cat(statistics, dim=1)


def touching_first(labels: Tensor, linked: Tensor, nearest: Tensor) -> tuple[Tensor, Tensor]:
    """The superpoints ``nearest`` (P, K) with those that touch first; and the links to each."""
    a, b = labels.long()[_links(linked.long())]
    keys = torch.cat([a * len(nearest) + b, b * len(nearest) + a]).sort().values
    asked = torch.arange(len(nearest))[:, None] * len(nearest) + nearest
    contacts = torch.searchsorted(keys, asked, right=True) - torch.searchsorted(keys, asked)
    order = (contacts == 0).int().argsort(dim=1, stable=True)
    return nearest.gather(1, order), contacts.gather(1, order).float()


def _links(linked: Tensor) -> Tensor:
    return torch.stack([linked[:, 0].repeat_interleave(LINKS), linked[:, 1:].flatten()])


def _sortable(values: Tensor, tie_breaks: Tensor) -> Tensor:
    """The bits of a positive float sort as it does."""
    return values.view(torch.int32).clamp_min(0).long() << 32 | tie_breaks


def _renumbered(labels: Tensor) -> Tensor:
    return labels.unique(return_inverse=True)[1]


def _means(rows: Tensor, labels: Tensor, sizes: Tensor | None = None) -> Tensor:
    sizes = torch.ones(len(rows)) if sizes is None else sizes
    totals = labels.bincount(sizes)
    sums = torch.zeros(len(totals), rows.shape[1], dtype=torch.float64)
    return (sums.index_add(0, labels, (rows * sizes[:, None]).double()) / totals[:, None]).float()


def _normal_tensors(around: Tensor) -> Tensor:
    """(M, 6) from each voxel's neighbours (M, K, 3); a blend where it has no one normal."""
    offsets = around - around.mean(1, keepdim=True)
    scatter = (offsets[..., _ROWS] * offsets[..., _COLUMNS]).sum(1)
    (xx, yy, zz), (xy, xz, yz) = scatter[:, :3].T + 1e-4, scatter[:, 3:].T
    # The adjugate is the inverse but for a factor, so the thinnest direction prevails in it.
    diagonal = [yy * zz - yz**2, xx * zz - xz**2, xx * yy - xy**2]
    adjugate = torch.stack([*diagonal, xz * yz - xy * zz, xy * yz - xz * yy, xy * xz - xx * yz], 1)
    return adjugate / adjugate[:, :3].sum(1, keepdim=True).clamp_min(1e-12)


def _dissimilarity(a: Tensor, b: Tensor, surface: Tensor) -> Tensor:
    """Of two rows of features (..., 12), on a surface that has the features ``surface``."""
    # The fourth power leaves only a clear normal, so that noise does not seem to be a step.
    plane = as_matrices(surface[..., 3:9] / _ENTRY_WEIGHTS).matrix_power(4)
    step = (a - b)[..., :3]
    off_surface = (step[..., None] * plane * step[..., None, :]).sum((-2, -1))
    return (a - b).square().sum(-1) + off_surface * (_DISTANCE / _STEP) ** 2


def _merged(means: Tensor, links: Tensor, max_cost: float) -> Tensor:
    """(M,) labels. In a round, two groups that are each other's cheapest neighbour merge."""
    labels, sizes = torch.arange(len(means)), torch.ones(len(means))
    for number, share in enumerate(_ROUNDS):
        count = len(sizes)
        pairs = (links.amin(0) * count + links.amax(0))[links[0] != links[1]].unique()
        a, b = links = torch.stack([pairs // count, pairs % count])
        costs = _dissimilarity(means[a], means[b], (means[a] + means[b]) / 2)
        costs /= 1 / sizes[a] + 1 / sizes[b]
        # Ties go by lot. By index, a regular grid would form chains, and hardly any pair.
        keys = _sortable(costs, (a * 2654435761 + b * 40503) % 2**31)
        allowed = (costs < share * max_cost).nonzero()[:, 0]
        ends, others = links[:, allowed].flatten(), links[:, allowed].flip(0).flatten()
        own, keys = torch.arange(count), keys[allowed].repeat(2)
        is_cheapest = keys == own.scatter_reduce(0, ends, keys, "amin", include_self=False)[ends]
        best = own.index_put((ends[is_cheapest],), others[is_cheapest])
        is_paired = best[best] == own
        # While all are small, a pair also takes in those that chose either of them.
        joins = is_paired[best] if number < 4 else is_paired
        leaders = _renumbered(best.minimum(best[best]).where(joins, own))
        means, sizes = _means(means, leaders, sizes), leaders.bincount(sizes)
        labels, links = leaders[labels], leaders[links]
    return labels


def _reassigned(features: Tensor, linked: Tensor, labels: Tensor) -> Tensor:
    """Each voxel goes to the most similar superpoint among those of its ``linked`` voxels."""
    options = labels[linked]
    means = _means(features, labels)[options]
    costs = _dissimilarity(features[:, None], means, means)
    return _renumbered(options.gather(1, costs.argmin(1, keepdim=True))[:, 0])
