"""Add a named point feature, such as ScanRefer's multiview ones, to the scans of a store."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree
from tqdm import tqdm

from mmlang3d.io import ScanFolder, store
from mmlang3d.io.formats.arrays import read_npy
from mmlang3d.io.text import require_file
from mmlang3d.structures import Scan
from mmlang3d.utils.errors import DataError, MissingDataError, UserError, abridged

from .convert import Summary

_PROBES = 4000  # points whose features are compared with those of their nearest neighbours
_FEWEST_TO_JUDGE = 500  # points
_SHUFFLED = 0.85  # a roughness from which rows cannot be in the order of the points
_WHICH_SOURCE = (
    "ScanRefer's features follow the _vert.npy files that they were made with, so convert those, "
    "with `create_data scanrefer`. M3DRef-CLIP's follow the mesh, as `create_data scannet` does."
)

Reader = Callable[[str], np.ndarray | None]  # a scan's features by its id, if the source has any


def add_features(source: Path, name: str, out: Path, check_order: bool = True) -> Summary:
    """Copy each scan's (N, C) array into the store ``out``. A bad scan stops no other.

    Args:
        source: an HDF5 file with a dataset for each scan id, or a folder of ``<scan>.npy``.
        check_order: refuse features that are no more alike at neighbouring points than at others.
    """
    store.check_feature_name(name)
    scans, summary, absent = ScanFolder(out), Summary(), []
    scan_ids = scans.stored_ids()
    with _reader(source) as read:
        for scan_id in tqdm(scan_ids, "Adding", unit="scan", mininterval=1):
            try:
                if (values := read(scan_id)) is None:
                    absent.append(scan_id)
                    continue
                path, place = scans.stored_path(scan_id), f"{source}, {scan_id}"
                is_new = _add(values, name, path, place, check_order)
                summary.converted += is_new
                summary.up_to_date += not is_new
            except UserError as error:
                summary.failures.append(str(error))
            except OSError as error:
                summary.failures.append(f"{source}, {scan_id}: {error}")
    if len(absent) == len(scan_ids):
        raise MissingDataError(f"{source} has none of the {len(scan_ids)} scans in {out}.")
    if absent:
        summary.lacks[f"features: {abridged(absent, 5)}"] = len(absent)
    return summary


@contextmanager
def _reader(source: Path) -> Iterator[Reader]:
    if source.is_dir():
        files = {path.stem: path for path in source.glob("*.npy")}
        yield lambda scan_id: read_npy(files[scan_id]) if scan_id in files else None
        return
    import h5py

    if not h5py.is_hdf5(require_file(source)):
        raise DataError(f"{source}: expected an HDF5 file, or a folder of <scan>.npy")
    with h5py.File(source, "r") as file:
        yield lambda scan_id: np.asarray(file[scan_id]) if scan_id in file else None


def _add(values: np.ndarray, name: str, path: Path, place: str, check_order: bool) -> bool:
    """Whether the stored scan changed."""
    scan = store.read_stored_scan(path)
    values = _checked(values, scan, place)
    if name in scan.features and np.array_equal(scan.features[name], values):
        return False
    if check_order and _roughness(scan.points, values) > _SHUFFLED:
        raise DataError(
            f"{place}: neighbouring points have no more alike features than others, so its rows "
            f"are of other points. {_WHICH_SOURCE} If they are right, pass --no-check-order."
        )
    origin = store.origin_of(path) or store.Origin("", "")
    scan = replace(scan, features={**scan.features, name: values})
    store.write_stored_scan(scan, path, origin.digest, origin.source)
    return True


def _checked(values: np.ndarray, scan: Scan, place: str) -> np.ndarray:
    """(N, C), as the store will hold them."""
    if values.dtype.kind not in "fiub" or values.ndim not in (1, 2) or not values.size:
        raise DataError(f"{place}: expected rows of numbers, found {values.dtype} {values.shape}")
    if len(values) != len(scan.points):
        raise DataError(
            f"{place}: {len(values):,} rows, but the stored scan has {len(scan.points):,} points. "
            f"{_WHICH_SOURCE}"
        )
    values = values if values.dtype == np.float16 else values.astype(np.float32)
    values = values.reshape(len(values), -1)
    if len(bad := np.flatnonzero(~np.isfinite(values).all(axis=1))):
        raise DataError(f"{place}, row {bad[0]}: NaN or infinity ({len(bad)} such rows in all)")
    return values


def _roughness(points: np.ndarray, values: np.ndarray) -> float:
    """The mean distance between the features of nearest neighbours, over that of random pairs.

    It is 1 for shuffled rows. Counting rows cannot tell those: each of ScanRefer's preparations
    draws its own 50,000 points.
    """
    if len(points) < _FEWEST_TO_JUDGE:
        return 0.0
    rows, others = np.random.default_rng(0).integers(len(points), size=(2, _PROBES))
    pairs = KDTree(points, balanced_tree=False).query(points[rows], 2)[1]
    near, far = (
        np.linalg.norm(values[a].astype(np.float64) - values[b], axis=1)
        for a, b in (pairs.T, (rows, others))
    )
    # Features that are equal nearly everywhere say nothing of their order.
    return near.mean() / far.mean() if np.count_nonzero(far) >= _FEWEST_TO_JUDGE else 0.0
