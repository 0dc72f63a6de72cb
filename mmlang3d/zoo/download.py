"""Files from the web, fetched once into the cache."""

from __future__ import annotations

import hashlib
from http.client import HTTPException
from pathlib import Path
from urllib.parse import urlsplit

import torch.hub

from mmlang3d.utils.errors import MissingDataError
from mmlang3d.utils.files import atomic_path, cache_root


def downloaded(url: str, sha256: str | None = None) -> Path:
    """The cached copy of ``url``. With ``sha256``, a file with other content is refused."""
    name = Path(urlsplit(url).path).name.lstrip(".") or "file"
    path = cache_root() / "downloads" / hashlib.sha256(url.encode()).hexdigest()[:16] / name
    if not path.is_file():
        try:
            with atomic_path(path) as scratch:
                torch.hub.download_url_to_file(url, str(scratch), hash_prefix=sha256)
        except (OSError, HTTPException, RuntimeError) as error:
            raise MissingDataError(
                f"Cannot download {url}: {error}. Fetch it by hand, and save it as {path}."
            ) from None
    return path
