"""What an inferencer may be given as a scan: files, folders, arrays, tensors and ``Scan``
objects."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike as OsPath
from pathlib import Path
from typing import Any

import numpy as np
import torch

from mmlang3d.io.formats.columns import cloud_of_rows
from mmlang3d.preparation.own_scan import (
    OwnScan,
    is_scannet_folder,
    place_cloud,
    read_own_scan,
    scans_in,
)
from mmlang3d.structures import Scan
from mmlang3d.structures.frame import Frame
from mmlang3d.utils.errors import DataError, UserError
from mmlang3d.utils.files import PathLike

OneScan = PathLike | np.ndarray | torch.Tensor | Scan | Mapping[str, Any]
Scans = OneScan | Sequence[OneScan]


@dataclass(frozen=True, eq=False)
class ScanSource:
    """A file at ``path``; or ``content`` in memory, for which ``path`` is only a name."""

    path: Path
    content: np.ndarray | Scan | None = None

    def read(self, columns: str | None = None, **placing: Any) -> OwnScan:
        """The options are those of ``read_own_scan``."""
        if self.content is None:
            return read_own_scan(self.path, columns=columns, **placing)
        if isinstance(self.content, np.ndarray):
            return place_cloud(
                cloud_of_rows(self.content, self.path, columns), self.path, **placing
            )
        if columns or any(value not in (None, "z", "m", False) for value in placing.values()):
            raise UserError("A Scan is in the models' frame already: in metres, level and z up.")
        return OwnScan(self.path, self.content.id, self.content, Frame("z", "m", np.eye(4)))


def scan_sources(inputs: Scans) -> tuple[list[ScanSource], bool]:
    """Each scan in ``inputs``, and whether there could have been several."""
    if isinstance(inputs, list | tuple):
        return [source for item in inputs for source in scan_sources(item)[0]], True
    if isinstance(inputs, Mapping):
        if set(inputs) != {"points"}:
            raise UserError(f'A scan as a dictionary has the one key "points", not {list(inputs)}.')
        inputs = inputs["points"]
        inputs = np.asarray(inputs) if isinstance(inputs, list | tuple) else inputs
    if isinstance(inputs, torch.Tensor):
        values = inputs.detach().cpu()
        inputs = (values.float() if values.dtype == torch.bfloat16 else values).numpy()
    if isinstance(inputs, np.ndarray):
        if inputs.dtype.kind not in "fiu":
            raise DataError(f"points: holds {inputs.dtype}, not numbers")
        return [
            ScanSource(Path("points"), inputs.astype(np.promote_types(inputs.dtype, "f4")))
        ], False
    if isinstance(inputs, Scan):
        return [ScanSource(Path(inputs.id or "scan"), inputs)], False
    if not isinstance(inputs, str | OsPath):
        raise UserError(
            f"A scan is a path, an array, a tensor or a Scan, not a {type(inputs).__name__}."
        )
    path = Path(inputs)
    if path.is_dir() and not is_scannet_folder(path):
        return [ScanSource(found) for found in scans_in(path)], True
    return [ScanSource(path)], False


def folder_names(paths: list[Path]) -> list[str]:
    """Each scan's stem, lengthened where two would share a folder."""
    stems = Counter(path.stem for path in paths)
    names = [path.stem if stems[path.stem] == 1 else path.name for path in paths]
    counts = Counter(names)
    return [name if counts[name] == 1 else f"{name}-{n}" for n, name in enumerate(names)]
