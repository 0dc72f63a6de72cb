"""A user's scan, brought into the models' frame. Shapes: N points."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mmlang3d.structures import NO_OBJECT, Scan
from mmlang3d.structures.frame import METRES_PER_UNIT, UPRIGHT, Frame
from mmlang3d.utils.errors import DataError, MissingDataError, UserError
from mmlang3d.utils.files import PathLike

from . import arrays, scannet, store
from .clouds import GRAY, READERS, read_cloud
from .geometry import estimated_normals, unit, vertex_normals
from .mesh import Cloud
from .scans import read_scan

MAX_POINTS_KEPT = 200_000  # the models read far fewer
_LARGEST_ROOM = 120  # metres across
_TALLEST_ROOM = 3.3  # metres; taller rooms exist, so this only prompts a warning
_UNIT_NAMES = {"cm": "centimetres", "mm": "millimetres"}


@dataclass(frozen=True, eq=False)
class OwnScan:
    """``scan`` is in the models' frame. ``warnings`` are for the user."""

    path: Path
    name: str
    scan: Scan
    frame: Frame
    warnings: tuple[str, ...] = ()


def is_scannet_folder(path: Path) -> bool:
    """It holds one ScanNet mesh, and no scan of another name."""
    if not path.is_dir() or not any(path.glob(f"[!.]*{scannet.MESH}")):
        return False
    scan_id = scannet.scan_id_of(path)
    scans = (file for file in path.glob("[!.]*") if file.suffix.lower() in READERS)
    return all(file.name.startswith(scan_id) for file in scans)


def scans_in(folder: Path) -> list[Path]:
    """The scans directly inside a folder, by name."""
    suffixes = (*READERS, store.SUFFIX)
    found = [
        path
        for path in sorted(folder.glob("[!.]*"))
        if is_scannet_folder(path) or (path.is_file() and path.suffix.lower() in suffixes)
    ]
    # ScanRefer keeps several arrays for each scan.
    whole = [path for path in found if path.name.endswith(arrays.ALIGNED_VERTICES)]
    stems = tuple(path.name.removesuffix(arrays.ALIGNED_VERTICES) + "_" for path in whole)
    found = [path for path in found if path in whole or not path.name.startswith(stems)]
    if not found:
        raise MissingDataError(
            f"{folder} holds no scan: no ScanNet folder, no {'/'.join(suffixes)}"
        )
    return found


def read_own_scan(
    path: PathLike, up: str | None = None, units: str | None = None, align: bool = False
) -> OwnScan:
    """Read any supported form.

    Args:
        up: the axis that points up, such as "y" or "-z". By default z, with a warning if in doubt.
        units: "m", "cm", "mm", "in" or "ft". By default metres, unless no room is that large.
        align: turn the room until its walls run along the axes, as in the training data.
    """
    path = Path(path)
    if up not in (None, *UPRIGHT) or units not in (None, *METRES_PER_UNIT):
        raise UserError(f"up is one of {list(UPRIGHT)}, and units of {list(METRES_PER_UNIT)}")
    is_stored = path.suffix == store.SUFFIX or (
        path.name.endswith(arrays.ALIGNED_VERTICES) and arrays.scanrefer_files(path)[2].exists()
    )
    has_masks = path.suffix == ".bin" and arrays.mmdet3d_files(path)[1].exists()
    if not (is_stored or has_masks or path.is_dir()):
        return _own_cloud(read_cloud(path), path, up, units, align)
    if up not in (None, "z") or units not in (None, "m"):
        raise UserError(f"{path} is in ScanNet's form, which is always in metres with z up.")
    scan = read_scan(path)
    return OwnScan(path, scan.id, scan, Frame("z", "m", np.eye(4) if is_stored else scan.alignment))


def _own_cloud(cloud: Cloud, path: Path, up: str | None, units: str | None, align: bool) -> OwnScan:
    kept, warnings = np.flatnonzero(np.isfinite(cloud.points).all(axis=1)), []
    if not len(kept):
        raise DataError(f"{path}: holds no points, or only NaN")
    if dropped := len(cloud.points) - len(kept):
        warnings.append(f"{dropped} points with NaN or infinite coordinates are left out.")
    if len(kept) > MAX_POINTS_KEPT:
        kept = np.sort(np.random.default_rng(0).choice(kept, MAX_POINTS_KEPT, replace=False))
    raw = cloud.points[kept].astype(np.float64)
    extent = np.ptp(np.percentile(raw, [1, 99], axis=0), axis=0)
    is_guess, units = units is None, units or _likely_units(extent)
    if is_guess and units != "m":
        warnings.append(
            f"The scan is {extent.max():,.0f} units across, so it looks like {_UNIT_NAMES[units]} "
            "and is read as such. Set --units to confirm or correct that."
        )
    if up is None and (likely := likely_up_axis(extent * METRES_PER_UNIT[units])) != "z":
        warnings.append(
            f"The scan looks {likely}-up, but is read as z-up. If so, set --up {likely}."
        )
    up = up or "z"
    points = Frame(up, units, np.eye(4)).to_model(raw)
    if not np.ptp(points, axis=0).max() < 1e6:
        raise DataError(f"{path}: its points lie over 1,000 km apart, so it is not a room")
    normals = _normals(cloud, kept, points, UPRIGHT[up])
    alignment = _alignment(points, _wall_angle(normals) if align else 0.0)
    frame = Frame(up, units, alignment)
    if cloud.colors is None:
        warnings.append("The scan has no colour. It is read as grey, so ignore colour words.")
    scan = Scan(
        "",  # sampling is seeded by the id, and must not follow the file's name
        frame.to_model(raw).astype(np.float32),
        np.full(raw.shape, GRAY, np.uint8) if cloud.colors is None else cloud.colors[kept],
        (normals @ alignment[:3, :3].T).astype(np.float32),
        np.full(len(raw), NO_OBJECT, dtype=np.int32),
        (),
        alignment,
    )
    return OwnScan(path, path.stem, scan, frame, tuple(warnings))


def likely_up_axis(extent: np.ndarray) -> str:
    """From a room's extent (3,) in metres: z, unless it is too tall and another side is not."""
    shortest = int(extent.argmin())
    doubtful = extent[2] > _TALLEST_ROOM and extent[2] > 1.2 * extent[shortest]
    return "xyz"[shortest] if doubtful else "z"


def _likely_units(extent: np.ndarray) -> str:
    return "m" if extent.max() <= _LARGEST_ROOM else "cm" if extent.max() < 1500 else "mm"


def _normals(cloud: Cloud, kept: np.ndarray, points: np.ndarray, turn: np.ndarray) -> np.ndarray:
    """Upright: from the faces as in training, or else the file's own, or else estimated."""
    normals = np.zeros_like(points)
    if len(cloud.triangles):
        is_kept = np.zeros(len(cloud.points), dtype=bool)
        is_kept[kept] = True
        touching = cloud.triangles[is_kept[cloud.triangles].any(axis=1)]
        used, local = np.unique(np.concatenate([kept, touching.ravel()]), return_inverse=True)
        with np.errstate(all="ignore"):
            own = vertex_normals(cloud.points[used], local[len(kept) :].reshape(-1, 3))
        normals = own[local[: len(kept)]]
    elif cloud.normals is not None:
        normals = cloud.normals[kept]
    normals = unit(np.nan_to_num(normals, posinf=0, neginf=0).clip(-1e6, 1e6) @ turn.T)
    missing = ~normals.any(axis=1)
    if missing.mean() > 0.05:  # a mesh has a few stray vertices, and so has the training data
        normals[missing] = estimated_normals(points - points.mean(axis=0))[missing]
    return normals


def _wall_angle(normals: np.ndarray) -> float:
    """Walls at right angles agree once their directions are taken four times."""
    votes = (normals[:, 0] + 1j * normals[:, 1]) ** 4
    counts = np.histogram(np.angle(votes), 36, (-np.pi, np.pi), weights=np.abs(votes))[0]
    mode = np.exp(1j * np.pi * ((counts.argmax() + 0.5) / 18 - 1))
    for _ in range(3):  # the mean near the mode, which furniture at an angle does not pull
        mode = votes[np.abs(np.angle(votes * np.conj(mode))) < 0.5].sum()
    return float(np.angle(mode) / 4)


def _alignment(points: np.ndarray, angle: float) -> np.ndarray:
    matrix = np.eye(4)
    matrix[:2, :2] = [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]
    low, high = np.percentile(points @ matrix[:3, :3].T, [1, 99], axis=0)
    matrix[:3, 3] = -np.array([*(low + high)[:2] / 2, low[2]])
    return matrix
