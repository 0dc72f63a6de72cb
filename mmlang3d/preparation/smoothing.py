"""Draw a noisy cloud's points onto its surfaces. Lengths are metres. Shapes: N points."""

from __future__ import annotations

import numpy as np

from mmlang3d.geometry.normals import local_planes

from .thinning import thinned, voxel_counts

_NEIGHBORS = 20
_VOXEL, _SUPPORT_PER_VOXEL = 0.25, 20  # so that the neighbours reach about 12 cm
_LONGEST_REACH = 0.2  # in a sparser cloud, furniture cannot be told from noise
_NOISY = 0.014  # the thickness of the flattest surfaces; fused depth scans have under 0.01
_PROBES = 1000


def smoothed(points: np.ndarray) -> np.ndarray | None:
    """(N, 3), each on the plane through its neighbours; None if the cloud is not noisy."""
    if len(points) < _PROBES:
        return None
    # A dense cloud's nearest neighbours would span only the noise.
    voxels = len(voxel_counts(thinned(points, 30_000 + len(points) // 10), _VOXEL)[0])
    support = thinned(points, voxels * _SUPPORT_PER_VOXEL)
    probes = local_planes(thinned(support, _PROBES), support, _NEIGHBORS)
    if np.percentile(probes.thickness, 20) < _NOISY or np.median(probes.reach) > _LONGEST_REACH:
        return None
    planes = local_planes(points, support, _NEIGHBORS)
    offsets = ((points - planes.centers) * planes.normals).sum(1, keepdims=True)
    return points - offsets * planes.normals
