"""Files from the web, fetched once into the cache."""

from __future__ import annotations

import hashlib
import shutil
from collections.abc import Callable
from contextlib import suppress
from http.client import HTTPException
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import Request, urlopen

from filelock import FileLock
from tqdm import tqdm

from mmlang3d.utils.errors import DataError, MissingDataError
from mmlang3d.utils.files import atomic_path, cache_root

_SECONDS_OF_SILENCE = 60


def downloaded(url: str, sha256: str = "", check: Callable[[Path], object] | None = None) -> Path:
    """The cached copy of ``url``. Of several processes, one fetches it and the others wait.

    Args:
        sha256: a file with other content is refused.
        check: raises ``DataError`` for a file that is not whole, which then does not stay.
    """
    name = Path(urlsplit(url).path).name.lstrip(".") or "file"
    path = cache_root() / "downloads" / hashlib.sha256(url.encode()).hexdigest()[:16] / name
    if _is_whole(path, sha256, check):
        return path
    with lock_for(path):
        if _is_whole(path, sha256, check):
            return path
        try:
            with atomic_path(path) as scratch:
                _fetch(url, scratch)
        except (OSError, HTTPException) as error:
            raise MissingDataError(
                f"Cannot download {url}: {error}. Fetch it by hand, and save it as {path}."
            ) from None
        try:
            _verify(path, sha256, check)
        except DataError as error:
            path.unlink()
            raise DataError(f"The download of {url} is not kept. {error}") from None
    return path


def lock_for(path: Path) -> FileLock:
    """Held by whoever makes this file of the cache."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(path.with_name(f".{path.name}.lock"))


def _is_whole(path: Path, sha256: str, check: Callable[[Path], object] | None) -> bool:
    if path.is_file():
        with suppress(DataError):
            _verify(path, sha256, check)
            return True
    return False


def _verify(path: Path, sha256: str, check: Callable[[Path], object] | None) -> None:
    if sha256 and hashlib.sha256(path.read_bytes()).hexdigest() != sha256:
        raise DataError(f"{path}: its SHA-256 is not {sha256}")
    if check:
        check(path)


def _fetch(url: str, path: Path) -> None:
    request = Request(url, headers={"User-Agent": "mmlang3d"})
    with urlopen(request, timeout=_SECONDS_OF_SILENCE) as reply, path.open("wb") as stream:
        promised = int(reply.headers.get("Content-Length", 0))
        with tqdm.wrapattr(reply, "read", total=promised or None, desc="Downloading") as counted:
            shutil.copyfileobj(counted, stream)
        if stream.tell() < promised:
            raise ConnectionError(f"it ended after {stream.tell():,} of {promised:,} bytes")
