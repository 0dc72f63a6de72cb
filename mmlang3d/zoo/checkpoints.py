"""Find and read checkpoints without running code from them."""

from __future__ import annotations

import logging
import os
import pickle
from collections.abc import Mapping
from itertools import zip_longest
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from mmlang3d.utils.errors import DataError, MissingDataError, abridged
from mmlang3d.utils.files import PathLike

from .download import downloaded
from .index import ENTRIES, named_checkpoint

FORMAT_VERSION = 1
FORMAT_KEY = "mmlang3d_format"


class DamagedCheckpointError(DataError):
    """An earlier checkpoint may serve instead."""


def find_checkpoint(path: PathLike, latest: bool = False) -> Path:
    """``path`` if it is a file. For a work folder, its best checkpoint, or else its latest.

    It may also be a name from the zoo, or an http(s) address, which is downloaded once.
    """
    if str(path) in ENTRIES and not Path(path).is_file():
        return named_checkpoint(str(path))
    if str(path).startswith(("http://", "https://")):
        return downloaded(str(path))
    path = Path(path).expanduser()
    if path.is_file():
        return path
    if found := [*([] if latest else _newest_first(path, "best_*.pth")), *_resumable(path)]:
        return found[0]
    raise MissingDataError(
        f"There is no checkpoint at {path}. If it belongs to an earlier stage, train that first, "
        "or name a file with `--cfg-options load_from=FILE`. `mmlang3d zoo list` gives names."
    )


def last_whole_checkpoint(work_dir: Path) -> Path | None:
    """None if the folder has no checkpoint. If all are damaged, starting afresh is not our call."""
    candidates = _resumable(work_dir)
    for path in candidates:
        try:
            read_checkpoint(path)
        except DamagedCheckpointError as error:
            logging.getLogger("mmlang3d").warning("Passing over %s", error)
        else:
            return path
    if candidates:
        raise DataError(f"Every checkpoint in {work_dir} is truncated or damaged.")
    return None


def _resumable(folder: Path) -> list[Path]:
    """Latest first. A copied folder has lost its dates, so mmengine's pointer leads."""
    found = _newest_first(folder, "epoch_*.pth") + _newest_first(folder, "iter_*.pth")
    if (pointer := folder / "last_checkpoint").is_file():
        named = Path(pointer.read_text(errors="replace").strip())
        found[:0] = [path for path in (folder / named.name, named) if os.path.isfile(path)][:1]
    return list(dict.fromkeys(found))


def _newest_first(folder: Path, pattern: str) -> list[Path]:
    found = folder.glob(pattern)
    return sorted(found, key=lambda p: (p.stat().st_mtime_ns, len(p.name), p.name), reverse=True)


def read_checkpoint(path: Path) -> dict[str, Any]:
    """Load onto the CPU."""
    try:
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise DamagedCheckpointError(
            f"{path} is not a checkpoint of tensors and plain data, and loading it could run code. "
            "If you trust it, load it yourself and save its `state_dict` alone."
        ) from None
    except PermissionError:
        raise
    except Exception as error:  # a damaged file can raise nearly anything
        raise DamagedCheckpointError(f"{path}: truncated, or not a checkpoint: {error}") from None
    if not isinstance(checkpoint, dict) or not isinstance(checkpoint.get("meta", {}), dict):
        raise DataError(f"{path}: not a checkpoint: it holds a {type(checkpoint).__name__}")
    version = checkpoint.get("meta", {}).get(FORMAT_KEY, FORMAT_VERSION)
    if not isinstance(version, int) or version > FORMAT_VERSION:
        raise DataError(
            f"{path}: checkpoint format {version} is newer than this release's {FORMAT_VERSION}. "
            "Upgrade mmlang3d."
        )
    return checkpoint


def check_classes(meta: Mapping[str, Any], dataset_meta: Mapping[str, Any], path: Path) -> None:
    stored = list(meta.get("dataset_meta", {}).get("classes", ()))
    wanted = list(dataset_meta.get("classes", ()))
    if stored and wanted and stored != wanted:
        place, pair = next(x for x in enumerate(zip_longest(stored, wanted)) if len(set(x[1])) > 1)
        raise DataError(
            f"{path} has another class list than the dataset: class {place} is {pair[0]!r} there "
            f"and {pair[1]!r} here. To fine-tune from it, save its `state_dict` alone."
        )


def check_weights_fit(model: nn.Module, stored: Mapping[str, Tensor], path: Path) -> None:
    """mmengine only warns of weights that it could not load, and would score random ones."""
    unfit = [
        name
        for name, value in model.state_dict().items()
        if name not in stored or stored[name].shape != value.shape
    ]
    if unfit:
        raise DataError(
            f"{path} is of another stage or config: it lacks, or has another shape for, "
            f"{abridged(unfit, 3)}"
        )
