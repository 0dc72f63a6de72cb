"""MMDetection3D's info files, which list each split's scans and their alignments."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import numpy as np

from mmlang3d.io.pickles import read_pickle
from mmlang3d.utils.errors import DataError

from .alignment import checked_alignment


class Infos(NamedTuple):
    alignments: dict[str, np.ndarray]  # by scan id, each (4, 4)
    splits: dict[str, list[str]]  # scan ids, by the name that ends the file's own


def read_infos(root: Path) -> Infos:
    """From ``scannet_infos_*.pkl`` in ``root``, or else from those with another ``--extra-tag``."""
    infos = Infos({}, {})
    for path in sorted(root.glob("scannet_infos_*.pkl")) or sorted(root.glob("[!.]*_infos_*.pkl")):
        content = read_pickle(path)
        try:
            entries = {Path(e["lidar_points"]["lidar_path"]).stem: e for e in content["data_list"]}
        except (KeyError, TypeError, IndexError) as error:
            raise DataError(f"{path}: not an MMDetection3D 1.x info file: {error!r}") from None
        infos.splits.setdefault(path.stem.rpartition("_infos_")[2], []).extend(entries)
        for scan_id, entry in entries.items():
            if (matrix := entry.get("axis_align_matrix")) is not None:
                infos.alignments[scan_id] = checked_alignment(matrix, f"{path}, {scan_id}")
    return infos
