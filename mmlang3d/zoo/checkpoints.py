"""Find checkpoints, and read them without running code."""

from __future__ import annotations

import json
import os
import pickle
import re
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from safetensors import safe_open

from mmlang3d.io.text import require_file
from mmlang3d.utils.errors import DataError, MissingDataError
from mmlang3d.utils.files import PathLike
from mmlang3d.utils.log import logger

from .download import downloaded
from .format import FORMAT_KEY, FORMAT_VERSION, SAFETENSORS
from .index import ENTRIES
from .migration import migrate
from .named import named_checkpoint
from .stock_checkpoints import read_stock_checkpoint
from .tensor_files import load_plain

_FILES_OF_A_RUN = ("best_*.pth", "epoch_*.pth", "iter_*.pth", "last_checkpoint")
_SCORES_OF_A_RUN = ("metrics.json", "rows.csv")


class DamagedCheckpointError(DataError):
    """An earlier checkpoint may serve instead."""


def find_checkpoint(path: PathLike, latest: bool = False) -> Path:
    """``path`` if it is a file. For a work folder, its best checkpoint, or else its latest.

    It may also be a name from the zoo, or an http(s) address, which is downloaded once.
    """
    if str(path) in ENTRIES and not Path(path).is_file():
        return named_checkpoint(str(path))
    if str(path).startswith(("http://", "https://")):
        return downloaded(str(path), check=read_checkpoint)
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
            logger.warning("Passing over %s", error)
        else:
            return path
    if candidates:
        raise DataError(f"Every checkpoint in {work_dir} is truncated or damaged.")
    return None


def set_earlier_run_aside(work_dir: Path, resumed_at: Mapping[str, int] | None = None) -> None:
    """Move its checkpoints and scores into a subfolder, so that none passes for a new run's.

    Args:
        resumed_at: the "epoch" and "iter" from which the new run goes on. Only later ones move.
    """
    files = [path for pattern in _FILES_OF_A_RUN for path in work_dir.glob(pattern)]
    if resumed_at:
        files = [path for path in files if _is_later(path, resumed_at)]
    if not files:
        return
    aside = Path(tempfile.mkdtemp(prefix=time.strftime("before_%Y%m%d_%H%M%S_"), dir=work_dir))
    aside.chmod(work_dir.stat().st_mode)
    for path in [*files, *(work_dir / name for name in _SCORES_OF_A_RUN)]:
        if path.exists():
            path.rename(aside / path.name)
    logger.info("The checkpoints of an earlier run are now in %s.", aside)


def _is_later(path: Path, point: Mapping[str, int]) -> bool:
    named = re.search(r"(epoch|iter)_(\d+)$", path.stem)
    return named is not None and int(named[2]) > point[named[1]]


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
    require_file(path)
    try:
        checkpoint = _load_safetensors(path) if path.suffix == SAFETENSORS else _load_torch(path)
    except pickle.UnpicklingError:
        raise DamagedCheckpointError(
            f"{path} is not a checkpoint of tensors and plain data, and loading it could run code. "
            "`mmlang3d zoo import` reads those of Vote2Cap-DETR++ and MVT. "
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
    migrate(checkpoint)
    return checkpoint


def _load_torch(path: Path) -> Any:
    try:
        return load_plain(path)
    except pickle.UnpicklingError:  # as for mmengine's own runner, which pickles its log buffers
        return read_stock_checkpoint(path)


def _load_safetensors(path: Path) -> dict[str, Any]:
    with safe_open(path, "pt") as file:
        names, meta = file.keys(), json.loads((file.metadata() or {}).get("meta", "{}"))
        return {"meta": meta, "state_dict": {name: file.get_tensor(name) for name in names}}
