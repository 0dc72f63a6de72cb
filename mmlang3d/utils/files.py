"""Where the package keeps things, and how it writes them."""

from __future__ import annotations

import errno
import hashlib
import json
import os
import secrets
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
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
    """Yield a scratch path that replaces ``path`` if the block ends without an error.

    A symbolic link is followed, and a file that is replaced keeps its owner and permissions.
    """
    target = Path(os.path.realpath(path))
    _check_not_protected(target)
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".{target.name[:50]}.{secrets.token_hex(8)}.partial")
    try:
        if target.exists():
            scratch.touch(0o600)  # so that a private file is private while it is written too
        yield scratch
        with scratch.open("rb+") as stream:
            os.fsync(stream.fileno())
        with suppress(FileNotFoundError):
            _copy_permissions(target, scratch)
        scratch.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(scratch)):  # None if the disk is full
            error.filename = str(path)
        raise
    finally:
        scratch.unlink(missing_ok=True)


def _check_not_protected(path: Path) -> None:
    """Renaming a file over it would ask only the folder."""
    if path.exists() and not path.is_file():
        raise UserError(f"{path} exists and is not a file. Choose another name.")
    if path.exists() and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))


def _copy_permissions(old: Path, new: Path) -> None:
    status = old.stat()
    for owner in ((-1, status.st_gid), (status.st_uid, -1)):
        with suppress(OSError):  # only root may give a file away
            os.chown(new, *owner)
    with suppress(PermissionError):  # some mounted drives have no permissions
        shutil.copystat(old, new)  # with any access control list
        os.utime(new)


def check_writable(path: PathLike) -> None:
    """Refuse, before any work is done, a path that :func:`atomic_path` could not write."""
    target = Path(os.path.realpath(path))
    try:
        _check_not_protected(target)
        folder = next(parent for parent in target.parents if parent.exists())
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise UserError(f"{path} cannot be written: {error.strerror}.") from None


def hidden_beside(path: PathLike, suffix: str) -> Path:
    """A hidden file that belongs to the one at ``path``, also where that is a link."""
    target = Path(os.path.realpath(path))
    return target.with_name(f".{target.name}{suffix}")


def file_digest(path: Path) -> str:
    """Its SHA-256, in hexadecimal."""
    digest = hashlib.sha256()
    with path.open("rb") as stream:
        while block := stream.read(2**20):
            digest.update(block)
    return digest.hexdigest()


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
