"""Point sampling and grouping, with the arguments and results of ``mmcv.ops``.

Shapes: B clouds of N points, M centres.
"""

from __future__ import annotations

import math

import torch
from torch import Tensor

from mmlang3d.compat.torch_compile import is_compiling
from mmlang3d.ops.backends import choose_backend
from mmlang3d.ops.self_check import TRIAL_TOKENS, TRIALS
from mmlang3d.utils.errors import NonFiniteError

from . import kernels, reference  # noqa: F401 (the first registers its ops)


def furthest_point_sample(xyz: Tensor, num_points: int, *, backend: str = "auto") -> Tensor:
    """Pick points that spread over the cloud, starting from point 0.

    Ties go to the lowest index, so index 0 repeats once every distinct point is taken.

    Args:
        xyz: (B, N, 3).

    Returns:
        (B, num_points) int32 indices.
    """
    xyz = checked_cloud("xyz", xyz)
    if num_points < 0:
        raise ValueError(f"num_points must not be negative, got {num_points}")
    is_auto = backend == "auto"
    backend = choose_backend("furthest_point_sample", backend, xyz.device)
    if is_auto and backend == "reference" and xyz.device.type == "cuda":
        # Without Triton, a trip to the CPU's kernel beats launching several ops for each point.
        return furthest_point_sample(xyz.cpu(), num_points).to(xyz.device)
    if backend == "reference" or not len(xyz) * num_points:
        return reference.furthest_point_sample(xyz, num_points)
    return torch.ops.mmlang3d.furthest_point_sample(xyz, num_points, backend)


def ball_query(
    min_radius: float,
    max_radius: float,
    sample_num: int,
    xyz: Tensor,
    center_xyz: Tensor,
    *,
    backend: str = "auto",
) -> Tensor:
    """The first ``sample_num`` points at a distance in [min_radius, max_radius) of each centre.

    A point exactly at the centre always counts. Short rows repeat their first hit, and a row
    without hits is all zeros.

    Args:
        xyz: (B, N, 3).
        center_xyz: (B, M, 3).

    Returns:
        (B, M, sample_num) int32 indices.
    """
    xyz = checked_cloud("xyz", xyz)
    centers = checked_cloud("center_xyz", center_xyz, allow_empty=True)
    if len(xyz) != len(centers) or xyz.device != centers.device:
        raise ValueError("xyz and center_xyz must have the same batch size and device")
    if not 0 <= min_radius < max_radius:
        raise ValueError(f"need 0 <= min_radius < max_radius, got {min_radius} and {max_radius}")
    if sample_num < 1:
        raise ValueError(f"sample_num must be positive, got {sample_num}")
    inner, outer = float(min_radius) ** 2, float(max_radius) ** 2
    backend = choose_backend("ball_query", backend, xyz.device)
    if backend == "reference" or not centers.numel():
        return reference.ball_query(inner, outer, sample_num, xyz, centers)
    return torch.ops.mmlang3d.ball_query(inner, outer, sample_num, xyz, centers, backend)


def gather_points(values: Tensor, indices: Tensor) -> Tensor:
    """Rows of ``values`` (B, N, C) at ``indices`` (B, ...), as (B, ..., C)."""
    batch, count, channels = values.shape
    if len(indices) != batch:
        raise ValueError(f"indices are for {len(indices)} clouds, but there are {batch}")
    check_indices(indices, count)
    first_row = torch.arange(batch, device=indices.device) * count
    rows = indices.flatten(1) + first_row[:, None]
    if indices.device.type != "cpu":  # sent out of all range, so that the device's own check fires
        rows = rows.masked_fill(((indices < 0) | (indices >= count)).flatten(1), batch * count)
    gathered = values.reshape(batch * count, channels).index_select(0, rows.flatten())
    return gathered.view(*indices.shape, channels)


def neighbor_max(values: Tensor, groups: Tensor, *, backend: str = "auto") -> Tensor:
    """Each channel's maximum over each group. Its gradient goes to the first member that has it.

    The backward pass keeps only the winners, and not every member's row.

    Args:
        values: (B, N, C).
        groups: (B, M, K) indices into N, as from :func:`ball_query`.
        backend: "auto", "reference" or "cpu". A GPU runs the reference.

    Returns:
        (B, M, C).
    """
    return values.gather(1, neighbor_argmax(values, groups, backend=backend))


def neighbor_argmax(values: Tensor, groups: Tensor, *, backend: str = "auto") -> Tensor:
    """(B, M, C): where along N the values of :func:`neighbor_max` lie."""
    if values.ndim != 3 or groups.ndim != 3 or len(values) != len(groups) or not groups.shape[2]:
        shapes = f"{tuple(values.shape)} and {tuple(groups.shape)}"
        raise ValueError(f"values and groups must be (B, N, C) and (B, M, K), got {shapes}")
    if backend == "triton":
        raise ValueError("neighbor_max has no Triton kernel")
    check_indices(groups, values.shape[1])
    if backend == "auto" and values.device.type != "cpu":
        backend = "reference"
    backend = choose_backend("neighbor_max", backend, values.device, (("dtype", values.dtype),))
    with torch.no_grad():
        if backend == "reference":
            members = gather_points(values, groups).max(dim=2).indices
            return groups.long().gather(2, members)
        return torch.ops.mmlang3d.neighbor_argmax(values.float(), groups.int())


def check_indices(indices: Tensor, count: int) -> None:
    """On the CPU alone: on a GPU, reading them would stall the stream."""
    if indices.device.type == "cpu" and indices.numel() and not is_compiling():
        low, high = indices.aminmax()
        if low < 0 or high >= count:
            raise IndexError(f"indices run from {low} to {high}, but a cloud has {count} points")


def checked_cloud(name: str, xyz: Tensor, allow_empty: bool = False) -> Tensor:
    """``xyz`` as detached float32, once it is known to be finite and (B, N, 3)."""
    if xyz.ndim != 3 or xyz.shape[2] != 3 or not (xyz.shape[1] or allow_empty):
        raise ValueError(f"{name} must be (batch, points, 3), got {tuple(xyz.shape)}")
    if not xyz.is_floating_point():
        raise TypeError(f"{name} must be floating point, got {xyz.dtype}")
    xyz = xyz.detach().float()
    # On a GPU the check would stall the stream, and under torch.compile it would break the graph.
    # No kernel relies on it to stay within its arrays.
    if xyz.device.type == "cpu" and not is_compiling() and not _is_finite(xyz):
        raise NonFiniteError(f"{name} holds NaN or infinite coordinates")
    return xyz


def _is_finite(x: Tensor) -> bool:
    return math.isfinite(x.sum()) or bool(x.isfinite().all())  # the sum is far quicker


def _trial_cloud(device: torch.device) -> Tensor:
    """On a grid, distances are exact however they are rounded."""
    generator = torch.Generator().manual_seed(0)
    return torch.randint(16, (2, 1500, 3), generator=generator).to(device) / 8


def _try_sampling(backend: str, device: torch.device) -> list[Tensor]:
    return [furthest_point_sample(_trial_cloud(device), 16, backend=backend)]


def _try_ball_query(backend: str, device: torch.device) -> list[Tensor]:
    xyz = _trial_cloud(device)
    return [ball_query(0, 0.3, 16, xyz, xyz[:, :TRIAL_TOKENS], backend=backend)]


TRIALS["furthest_point_sample"] = _try_sampling
TRIALS["ball_query"] = _try_ball_query
