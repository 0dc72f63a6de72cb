"""Files that people go on to edit, such as tables. A hidden record in their folder has the checksum
of each as it was written, so that one is replaced only while nobody has changed it."""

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
    folder_lock,
    write_json,
)

from .text import read_json

_RECORD = ".mmlang3d-exports.json"


@contextmanager
def exported_path(path: Path) -> Iterator[Path]:
    """Yield a scratch path, whose content replaces ``path`` unless that would lose something."""
    check_writable(path)
    with tempfile.TemporaryDirectory() as temporary:
        yield (content := Path(temporary, path.name))
        digest = file_digest(content)
        with folder_lock(path) as folder:
            if not path.exists() or file_digest(path) != digest:
                check_unedited(path)
                with atomic_path(path) as scratch:
                    shutil.copyfile(content, scratch)
            files = _digests(folder) | {path.resolve().name: digest}
            record = folder / _RECORD
            record.unlink(missing_ok=True)  # it may be another account's
            write_json(record, {"format_version": 1, "files": files})


def check_unedited(path: Path) -> None:
    """Refuse a file that is not as :func:`exported_path` left it."""
    if not path.is_file() or not path.stat().st_size:
        return
    if file_digest(path) not in _digests(path.resolve().parent).values():
        raise UserError(
            f"{path} has been changed, or is not known to be an earlier export, so it is left as "
            "it is. Choose another name, or move it."
        )


def _digests(folder: Path) -> dict[str, str]:
    try:
        return dict(read_json(folder / _RECORD)["files"])
    except (FileNotFoundError, DataError, LookupError, TypeError, ValueError):
        return {}
