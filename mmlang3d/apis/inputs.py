"""What may be given as a scan: files, folders, arrays, tensors and ``Scan`` objects."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from os import PathLike as OsPath
from pathlib import Path
from typing import Any

import numpy as np
import torch

from mmlang3d.io.sources import ScanSource, is_scannet_folder, scans_in
from mmlang3d.structures import Scan
from mmlang3d.utils.errors import DataError, UserError
from mmlang3d.utils.files import PathLike

OneScan = PathLike | np.ndarray | torch.Tensor | Scan | ScanSource | Mapping[str, Any]
Scans = OneScan | Sequence[OneScan]


def scan_sources(inputs: Scans) -> tuple[list[ScanSource], bool]:
    """Each scan in ``inputs``, and whether there could have been several."""
    if isinstance(inputs, list | tuple):
        return [source for item in inputs for source in scan_sources(item)[0]], True
    if isinstance(inputs, ScanSource):
        return [inputs], False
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
        rows = inputs.astype(np.promote_types(inputs.dtype, "f4"), copy=False)  # reading copies
        return [ScanSource(Path("points"), rows)], False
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


def one_source(scan: OneScan) -> ScanSource:
    sources, several = scan_sources(scan)
    if several:
        raise UserError("A room is one scan, not a list or a folder of them.")
    return sources[0]
