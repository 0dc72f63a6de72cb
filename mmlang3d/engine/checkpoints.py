"""Find and read checkpoints without running code from them."""

from __future__ import annotations

import pickle
from pathlib import Path
from typing import Any

import torch

from ..errors import DataError, MissingDataError
from ..files import PathLike

FORMAT_VERSION = 1
FORMAT_KEY = "mmlang3d_format"


def find_checkpoint(path: PathLike, latest: bool = False) -> Path:
    """``path`` if it is a file. For a work folder, its best checkpoint, or else its latest."""
    path = Path(path).expanduser()
    if path.is_file():
        return path
    for pattern in ("best_*.pth", "epoch_*.pth", "iter_*.pth")[latest:]:
        if found := list(path.glob(pattern)):
            return max(found, key=lambda file: (file.stat().st_mtime_ns, len(file.name), file.name))
    raise MissingDataError(
        f"There is no checkpoint at {path}. Each stage starts from the one before: "
        "train that first, or name a file with `--cfg-options load_from=FILE`."
    )


def read_checkpoint(path: Path) -> dict[str, Any]:
    """Load onto the CPU."""
    try:
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise DataError(
            f"{path} is not a checkpoint of tensors and plain data, and loading it could run code. "
            "If you trust it, load it yourself and save its `state_dict` alone."
        ) from None
    except (RuntimeError, EOFError, OSError, KeyError, IndexError) as error:
        raise DataError(f"{path}: truncated, or not a checkpoint: {error}") from None
    if not isinstance(checkpoint, dict):
        raise DataError(f"{path}: not a checkpoint: it holds a {type(checkpoint).__name__}")
    version = checkpoint.get("meta", {}).get(FORMAT_KEY, FORMAT_VERSION)
    if version > FORMAT_VERSION:
        raise DataError(
            f"{path}: checkpoint format {version} is newer than this release's {FORMAT_VERSION}. "
            "Upgrade mmlang3d."
        )
    return checkpoint
