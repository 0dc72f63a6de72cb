"""Fuse depth samples into one surface, as a scanner's volumetric reconstruction does.

Fusion rounds edges, thickens thin legs, joins what nearly touches and drops lone samples. The
volume is a flat array of voxels. Shapes: N samples, M surface points. Lengths are metres.
"""

from __future__ import annotations

from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from mmlang3d.geometry.normals import unit

_BAND = 0.6  # voxels from the surface, at which a sample votes for inside and for outside
_LEAST_WEIGHT = 15  # a plane that has one sample for each voxel gets about 48
_MOST_VOTES = 250  # so that smoothed votes fit into int16
_NEAREST_FIRST = np.array(sorted(product((-1, 0, 1), repeat=3), key=np.linalg.norm))


class FusedSurface(NamedTuple):
    points: np.ndarray  # (M, 3)
    normals: np.ndarray  # (M, 3)
    sources: np.ndarray  # (M,), the row of a sample near each point


def fuse_samples(
    points: np.ndarray, normals: np.ndarray, voxel_size: float, passes: int, rng: Generator
) -> FusedSurface:
    """The surface through ``points`` (N, 3), whose ``normals`` (N, 3) face the camera.

    It has a point on each edge of a voxel that it crosses. One or two smoothing ``passes`` give
    a depth camera's detail, and six a headset's.
    """
    low = np.array([column.min() for column in points.T]) - (passes + 4) * voxel_size
    samples = (points - low.astype(np.float32)) / np.float32(voxel_size)
    shape = np.array([int(column.max()) + passes + 4 for column in samples.T])
    strides, count = np.array([shape[1] * shape[2], shape[2], 1]), int(shape.prod())

    # Dithering keeps a surface's place between voxels, where rounding would leave terraces.
    dithered = samples + rng.random(samples.shape, np.float32)
    inside, outside = (
        _smoothed_votes(_keys(dithered + side * normals, strides), count, strides, passes)
        for side in (-_BAND, _BAND)
    )
    keys, steps = _crossed_edges(inside, outside, strides)

    def field(at: np.ndarray) -> np.ndarray:
        return outside[at].astype(np.float32) - inside[at]

    before, after = field(keys), field(keys + steps)
    # Each pass has moved the votes back by half a voxel.
    fused = np.column_stack(np.unravel_index(keys, shape)).astype(np.float32) + passes / 2
    fused += (steps[:, None] == strides) * (before / (before - after))[:, None]
    slopes = unit(np.column_stack([field(keys + step) - field(keys - step) for step in strides]))

    sources = _nearby_rows(_keys(samples, strides), _keys(fused, strides), count, strides)
    facing = normals[sources]
    agreement = np.einsum("ij,ij->i", slopes, facing)
    # On what is flat, the sample's own plane takes out the dither's noise.
    offsets = np.einsum("ij,ij->i", samples[sources] - fused, facing).clip(-0.25, 0.25)
    fused += (offsets * (8 * (agreement - 0.8)).clip(0, 1))[:, None] * facing
    kept = (sources >= 0) & (agreement > -0.2)
    blended = unit(slopes + facing)  # the field's slope alone is noisy
    return FusedSurface(fused[kept] * voxel_size + low, blended[kept], sources[kept])


def _keys(places: np.ndarray, strides: np.ndarray) -> np.ndarray:
    x, y, z = places.astype(np.int32).T
    return x * int(strides[0]) + y * int(strides[1]) + z


def _smoothed_votes(keys: np.ndarray, count: int, strides: np.ndarray, passes: int) -> np.ndarray:
    """(count,) 64 times the mean number of ``keys`` in the voxels about each."""
    votes, spare = np.zeros(count, np.int16), np.zeros(count, np.int16)
    np.add.at(votes, keys, np.int16(1))
    np.minimum(votes, _MOST_VOTES, out=votes)
    if passes == 1:
        votes *= 8  # as a second pass would
    for done in range(passes):
        for step in strides:
            np.add(votes[:-step], votes[step:], out=spare[:-step])
            votes, spare = spare, votes
            if done >= 2:
                votes >>= 1
    return votes


def _crossed_edges(
    inside: np.ndarray, outside: np.ndarray, strides: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The first voxel (M,) of each edge that leads across the surface, and the step along it."""
    is_seen, is_outside = inside + outside >= _LEAST_WEIGHT, outside > inside
    seen = np.flatnonzero(is_seen)
    keys = [
        seen[is_seen[seen + step] & (is_outside[seen] != is_outside[seen + step])]
        for step in strides
    ]
    return np.concatenate(keys), np.repeat(strides, [len(some) for some in keys])


def _nearby_rows(
    keys: np.ndarray, wanted: np.ndarray, count: int, strides: np.ndarray
) -> np.ndarray:
    """For each ``wanted`` voxel, a row of ``keys`` that is in it or beside it, or else -1."""
    numbers = np.zeros(count, np.int32)
    numbers[keys] = np.arange(1, len(keys) + 1)
    found, missing = np.zeros(len(wanted), np.int32), np.arange(len(wanted))
    for step in _NEAREST_FIRST @ strides:
        found[missing] = numbers[wanted[missing] + step]
        missing = missing[found[missing] == 0]
    return found - 1
