"""Where the package keeps things, and how it writes them."""

from __future__ import annotations

import json
import os
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .errors import DataError, UserError

PathLike = str | os.PathLike[str]

DEBIAN_FURNITURE = Path("/usr/share/sweethome3d/furniture")  # of sweethome3d-furniture


def cache_root() -> Path:
    """The per-user folder for build products."""
    if explicit := os.environ.get("MMLANG3D_CACHE"):
        return Path(explicit)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "mmlang3d"


def shipped(relative: str) -> Path:
    """A file under ``configs/`` or ``tools/``, in a wheel's ``.mim`` or else in the checkout."""
    package = Path(__file__).parents[1]
    mim = package / ".mim"
    return (mim if mim.is_dir() else package.parent) / relative


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path that replaces ``path`` if the block ends without an error."""
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".{target.name}.{secrets.token_hex(8)}.partial")
    try:
        yield scratch
        with scratch.open("rb+") as stream:
            os.fsync(stream.fileno())
        scratch.replace(target)
    except OSError as error:
        if error.errno and error.filename is None:  # as when the disk is full
            error.filename = str(target)
        raise
    finally:
        scratch.unlink(missing_ok=True)


def check_replaceable(path: PathLike, kind: str, is_of_kind: Callable[[Path], bool]) -> None:
    """An output may replace only a file of its own ``kind``, such as "a packed checkpoint"."""
    path = Path(path)
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return
    try:
        if path.is_file() and is_of_kind(path):
            return
    except DataError:
        pass
    raise UserError(
        f"{path} exists and is not {kind}, so it is left as it is. Choose another name, or move it."
    )


def check_plot_replaceable(path: PathLike) -> None:
    """Matplotlib signs its PNG files near their start, so no photograph passes for a plot."""

    def is_plot(existing: Path) -> bool:
        with existing.open("rb") as stream:
            return b"Matplotlib" in stream.read(256)

    check_replaceable(path, "a plot", is_plot)


def write_json(path: PathLike, content: Any, indent: int | None = None) -> None:
    with atomic_path(path) as scratch:
        scratch.write_text(json.dumps(content, indent=indent) + "\n", encoding="utf-8")
