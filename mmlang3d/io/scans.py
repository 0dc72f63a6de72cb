"""Find and read scans, whichever form they are in."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from mmlang3d.structures import Scan, ScanObject
from mmlang3d.utils.errors import DataError, MissingDataError, abridged
from mmlang3d.utils.files import PathLike

from . import store
from .scannet import exports
from .scannet.infos import read_infos
from .scannet.metadata import LABEL_TABLE_NAME, find_label_table, read_label_table
from .scannet.raw import read_scannet_scan
from .scannet.sceneverse import read_sceneverse_scan
from .text import SCANNET_SOURCE

_HOW_TO_CONVERT = (
    f"{SCANNET_SOURCE} and convert it with `mmlang3d create_data scannet`, "
    "convert your own scans with `mmlang3d create_data own`, "
    "or generate rooms with `mmlang3d create_data rooms`."
)


def read_scan(path: PathLike, label_table: PathLike | None = None) -> Scan:
    """Read a raw ScanNet folder, a stored ``.npz``, or another code base's arrays.

    Those are ScanRefer's ``_aligned_vert.npy``, MMDetection3D's ``.bin`` and SceneVerse's ``.pth``.

    Args:
        label_table: gives a raw scan's objects their NYU40 ids. By default it is looked for in the
            folder and the two above; without one, each ``nyu40id`` is None.
    """
    path = Path(path)
    if path.is_dir() or path.suffix == ".pth":
        table = label_table or find_label_table(path if path.is_dir() else path.parent)
        read = read_scannet_scan if path.is_dir() else read_sceneverse_scan
        return read(path, read_label_table(table) if table else None)
    if not path.exists():
        raise MissingDataError(f"{path} is missing.")
    if path.suffix == store.SUFFIX:
        return store.read_stored_scan(path)
    if path.name.endswith(exports.ALIGNED_VERTICES):
        return exports.read_scanrefer_scan(path)
    if path.suffix == ".bin":
        alignments = read_infos(path.absolute().parent.parent).alignments
        return exports.read_mmdet3d_scan(path, alignments.get(path.stem))
    raise DataError(
        f"{path}: expected a raw ScanNet folder, or a file ending in {store.SUFFIX}, "
        f"{exports.ALIGNED_VERTICES}, .bin or .pth"
    )


class ScanFolder:
    """The objects of the scans in a store, among raw ScanNet folders, or in ScanRefer box files."""

    def __init__(self, root: PathLike) -> None:
        self.root = Path(root)
        if not self.root.is_dir():
            raise MissingDataError(f"The scan folder {self.root} is missing. {_HOW_TO_CONVERT}")

    def stored_path(self, scan_id: str) -> Path:
        return self.root / f"{scan_id}{store.SUFFIX}"

    def stored_ids(self) -> list[str]:
        return sorted(path.stem for path in self.root.glob(f"[!.]*{store.SUFFIX}"))

    def require(self, scan_ids: Iterable[str], wanted_by: str, stored: bool = False) -> None:
        """List every missing scan at once. With ``stored``, only converted scans count."""
        wanted = sorted(set(scan_ids))
        forms = 1 if stored else None
        missing = [i for i in wanted if not any(path.exists() for path in self._paths(i)[:forms])]
        if missing:
            raise MissingDataError(
                f"{self.root} lacks {len(missing)} of the {len(wanted)} scans that {wanted_by} "
                f"needs: {abridged(missing, 200)}. {_HOW_TO_CONVERT}"
            )

    def objects(self, scan_id: str) -> tuple[ScanObject, ...]:
        stored, boxes, raw = self._paths(scan_id)
        if stored.exists():
            return store.read_stored_objects(stored)
        if boxes.exists():
            return exports.read_boxes(boxes)
        table = find_label_table(raw) or self.root.absolute().parent / LABEL_TABLE_NAME
        return read_scan(raw, table).objects

    def _paths(self, scan_id: str) -> tuple[Path, Path, Path]:
        boxes = self.root / f"{scan_id}{exports.ALIGNED_BOXES}"
        return self.stored_path(scan_id), boxes, self.root / scan_id
