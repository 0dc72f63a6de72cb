"""Files that people go on to edit, such as tables. A hidden record beside each has its checksum as
it was written, so that it is replaced only while nobody has changed it."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mmlang3d.utils.errors import DataError, UserError
from mmlang3d.utils.files import (
    atomic_path,
    check_writable,
    file_digest,
    hidden_beside,
    write_json,
)

from .text import read_json

_RECORD = ".mmlang3d.json"


@contextmanager
def exported_path(path: Path) -> Iterator[Path]:
    """Yield a scratch path, whose content replaces ``path`` unless that would lose something."""
    check_writable(path)
    with tempfile.TemporaryDirectory() as temporary:
        yield (content := Path(temporary, path.name))
        digest = file_digest(content)
        if not path.exists() or file_digest(path) != digest:
            check_unedited(path)
            with atomic_path(path) as scratch:
                shutil.copyfile(content, scratch)
        (record := hidden_beside(path, _RECORD)).unlink(missing_ok=True)  # it may be read-only
        write_json(record, {"format_version": 1, "sha256": digest})


def check_unedited(path: Path) -> None:
    """Refuse a file that is not as :func:`exported_path` left it."""
    if not path.is_file() or not path.stat().st_size:
        return
    if file_digest(path) != _recorded_digest(path):
        raise UserError(
            f"{path} has been changed, or is not known to be an earlier export, so it is left as "
            "it is. Choose another name, or move it."
        )


def _recorded_digest(path: Path) -> str | None:
    try:
        return read_json(hidden_beside(path, _RECORD))["sha256"]
    except (FileNotFoundError, DataError, LookupError, TypeError):
        return None
