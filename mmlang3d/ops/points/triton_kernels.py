"""Point sampling and grouping. ``planes`` is (batch, 3, count): all x, then all y, then all z."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from mmlang3d.ops import triton_launch

_CENTERS = 16


@triton.jit
def furthest_points_kernel(
    planes: tl.tensor,
    nearest: tl.tensor,
    picked: tl.tensor,
    count: int,
    samples: int,
    BLOCK: tl.constexpr,
) -> None:
    """One program per cloud. ``nearest`` starts at infinity, and ``picked`` at zero."""
    cloud = tl.program_id(0).to(tl.int64)
    planes += cloud * 3 * count
    nearest += cloud * count
    last = tl.zeros((), tl.int32)
    for step in range(1, samples):
        x = tl.load(planes + last)
        y = tl.load(planes + count + last)
        z = tl.load(planes + 2 * count + last)
        best = tl.full((BLOCK,), -1.0, tl.float32)
        best_index = tl.zeros((BLOCK,), tl.int32)
        for start in range(0, count, BLOCK):
            index = start + tl.arange(0, BLOCK)
            real = index < count
            dx = tl.load(planes + index, real, 0.0) - x
            dy = tl.load(planes + count + index, real, 0.0) - y
            dz = tl.load(planes + 2 * count + index, real, 0.0) - z
            distance = tl.minimum(tl.load(nearest + index, real, -1.0), dx * dx + dy * dy + dz * dz)
            tl.store(nearest + index, distance, real)
            best_index = tl.where(distance > best, index, best_index)
            best = tl.where(distance > best, distance, best)
        last = tl.min(tl.where(best == tl.max(best, 0), best_index, count - 1), 0)
        tl.store(picked + cloud * samples + step, last)
        tl.debug_barrier()  # the next step reads what this one stored


@triton.jit
def ball_query_kernel(
    planes: tl.tensor,
    centers: tl.tensor,
    found: tl.tensor,
    count: int,
    queries: int,
    inner: float,
    outer: float,
    wanted: int,
    CENTERS: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """One program per ``CENTERS`` centres of one cloud. The radii are squared."""
    tiles = tl.cdiv(queries, CENTERS)
    cloud = (tl.program_id(0) // tiles).to(tl.int64)
    own = tl.program_id(0) % tiles * CENTERS + tl.arange(0, CENTERS)
    live = (own < queries)[:, None]
    rows = (cloud * queries + own)[:, None]
    planes += cloud * 3 * count
    x = tl.load(centers + 3 * rows, live, 0.0)
    y = tl.load(centers + 3 * rows + 1, live, 0.0)
    z = tl.load(centers + 3 * rows + 2, live, 0.0)
    hits = tl.zeros((CENTERS,), tl.int32)
    first = tl.zeros((CENTERS,), tl.int32) + count
    for start in range(0, count, BLOCK):
        index = (start + tl.arange(0, BLOCK))[None, :]
        real = index < count
        dx = tl.load(planes + index, real, 0.0) - x
        dy = tl.load(planes + count + index, real, 0.0) - y
        dz = tl.load(planes + 2 * count + index, real, 0.0) - z
        squared = dx * dx + dy * dy + dz * dz
        inside = ((squared == 0) | ((squared >= inner) & (squared < outer))) & real & live
        place = hits[:, None] + tl.cumsum(inside.to(tl.int32), 1) - 1
        indices = tl.broadcast_to(index, (CENTERS, BLOCK))
        tl.store(found + rows * wanted + place, indices, inside & (place < wanted))
        hits += tl.sum(inside.to(tl.int32), 1)
        first = tl.minimum(first, tl.min(tl.where(inside, indices, count), 1))
    filler = tl.broadcast_to((first % count)[:, None], (CENTERS, BLOCK))
    for start in range(0, wanted, BLOCK):
        slot = (start + tl.arange(0, BLOCK))[None, :]
        unfilled = live & (slot >= hits[:, None]) & (slot < wanted)
        tl.store(found + rows * wanted + slot, filler, unfilled)


def furthest_point_sample(planes: Tensor, picked: Tensor) -> None:
    batch, _, count = planes.shape
    triton_launch.launch(
        furthest_points_kernel,
        batch,
        planes.device,
        planes=planes,
        nearest=planes.new_full((batch, count), torch.inf),
        picked=picked,
        count=count,
        samples=picked.shape[1],
        BLOCK=4096,
        num_warps=16,
        enable_fp_fusion=False,  # distances must round as they do in the reference
    )


def ball_query(planes: Tensor, centers: Tensor, inner: float, outer: float, found: Tensor) -> None:
    batch, queries, wanted = found.shape
    triton_launch.launch(
        ball_query_kernel,
        batch * triton.cdiv(queries, _CENTERS),
        planes.device,
        planes=planes,
        centers=centers,
        found=found,
        count=planes.shape[2],
        queries=queries,
        inner=inner,
        outer=outer,
        wanted=wanted,
        CENTERS=_CENTERS,
        BLOCK=128,
        enable_fp_fusion=False,
    )
