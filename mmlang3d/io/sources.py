"""A user's scan, in a file of any form or in memory."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mmlang3d.structures import Scan
from mmlang3d.structures.cloud import Cloud
from mmlang3d.structures.room import Room
from mmlang3d.utils.errors import MissingDataError, UserError

from . import saved_room, store
from .formats.clouds import READERS, is_cloud_file, read_cloud
from .formats.columns import cloud_of_rows
from .formats.gltf import buffer_files
from .formats.ply import read_ply
from .scannet import exports, raw, sceneverse
from .scans import read_scan


@dataclass(frozen=True, eq=False)
class ScanSource:
    """A file or ScanNet folder at ``path``; or ``content``, for which ``path`` is only a name."""

    path: Path
    content: np.ndarray | Scan | None = None

    def read(self, columns: str | None = None) -> Cloud | Scan | Room:
        """The points as they were saved; a ``Scan``, from an aligned form; or a saved room."""
        if self.content is None and saved_room.names_room(self.path):
            return saved_room.read_room(self.path)
        if isinstance(self.content, np.ndarray):
            return cloud_of_rows(self.content, self.path, columns)
        if self.content is None and not _is_scannet_form(self.path):
            if self.path.suffix == ".pth":
                return sceneverse.read_pth_cloud(self.path)
            return read_cloud(self.path, columns)
        if columns:
            raise UserError(f"{self.path} is in ScanNet's form, which names its own columns.")
        return self.content or read_scan(self.path)

    @property
    def is_in_raw_frame(self) -> bool:
        """Whether the ``Scan`` that it gives was saved before its alignment."""
        return self.content is None and (self.path.is_dir() or self.path.suffix == ".bin")

    def read_scannet_mesh(self) -> Cloud | None:
        """What a ``Scan`` leaves out: the faces, if this is a ScanNet folder that has them."""
        if self.content is not None or not self.path.is_dir():
            return None
        mesh = read_ply(raw.scan_files(self.path)[0])
        return mesh if len(mesh.triangles) else None


def _is_scannet_form(path: Path) -> bool:
    if path.name.endswith(exports.ALIGNED_VERTICES):
        return exports.scanrefer_files(path)[2].exists()
    if path.suffix == ".bin":
        return exports.is_scannet_bin(path)
    if path.suffix == ".pth":
        return any(labels.exists() for labels in sceneverse.sceneverse_files(path)[1:])
    return path.suffix == store.SUFFIX or path.is_dir()


def is_scannet_folder(path: Path) -> bool:
    """It holds one ScanNet mesh, and no scan of another name."""
    if not path.is_dir() or not any(path.glob(f"[!.]*{raw.MESH}")):
        return False
    scan_id = raw.scan_id_of(path)
    scans = (file for file in path.glob("[!.]*") if is_cloud_file(file))
    return all(file.name.startswith(scan_id) for file in scans)


def scans_in(folder: Path) -> list[Path]:
    """The scans directly inside a folder, by name."""
    ours = (store.SUFFIX, saved_room.SUFFIX)
    suffixes = (*READERS, *ours)
    found = [
        path
        for path in sorted(folder.glob("[!.]*"))
        if is_scannet_folder(path)
        or is_cloud_file(path)
        or path.suffix in ours
        or (path.suffix == ".pth" and _is_scannet_form(path))  # and not a checkpoint
    ]
    # ScanRefer keeps several arrays for each scan.
    whole = [path for path in found if path.name.endswith(exports.ALIGNED_VERTICES)]
    stems = tuple(path.name.removesuffix(exports.ALIGNED_VERTICES) + "_" for path in whole)
    found = [path for path in found if path in whole or not path.name.startswith(stems)]
    buffers = {
        file for path in found if path.suffix.lower() == ".gltf" for file in buffer_files(path)
    }
    found = [path for path in found if path.absolute() not in buffers]
    if not found:
        raise MissingDataError(
            f"{folder} holds no scan: no ScanNet folder, no {'/'.join(suffixes)}"
        )
    return found
