"""The file behind a name of the zoo."""

from __future__ import annotations

from pathlib import Path

from mmlang3d.utils.errors import MissingDataError
from mmlang3d.utils.files import cache_root

from . import index
from .download import downloaded, lock_for


def named_checkpoint(name: str) -> Path:
    """For a key of ``ENTRIES``. A peer's file is downloaded and converted once."""
    entry = index.ENTRIES[name]
    if not entry.url:
        return index.SHIPPED_FOLDER / f"{name}.pth"
    path = cache_root() / "zoo" / f"{name}.pth"
    if not path.is_file():
        with lock_for(path):
            if not path.is_file():  # or another rank has made it meanwhile
                _download_and_import(entry, path)
    return path


def _download_and_import(entry: index.Entry, path: Path) -> None:
    from .importers.baselines import import_vote2cap  # late: it imports MMDetection3D

    has_words = entry.task == "captioning"
    try:
        words = downloaded(index.VOCABULARY_URL, index.VOCABULARY_SHA256) if has_words else None
        original = downloaded(entry.url)
    except MissingDataError as error:
        files = f"{entry.url} as FILE" + f" and {index.VOCABULARY_URL} as WORDS" * has_words
        raise MissingDataError(
            f"{error} Or fetch {files}, and run `mmlang3d zoo import vote2cap-detr++ FILE "
            f"--out {path}{' --vocabulary WORDS' * has_words}`."
        ) from None
    try:
        import_vote2cap(original, path, words)
    finally:
        original.unlink()  # it is no longer needed or, if it was damaged, must be fetched anew
