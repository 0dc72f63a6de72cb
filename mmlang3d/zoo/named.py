"""The file behind a name of the zoo."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from pkgutil import resolve_name

from mmlang3d.utils.errors import MissingDataError
from mmlang3d.utils.files import cache_root

from . import index
from .download import downloaded, lock_for

# By name, as in a config's ``custom_imports``: shared code imports no project.
_IMPORTERS = {
    "vote2cap-detr++": "mmlang3d.cac.importer:import_vote2cap",
    "mvt": "mmlang3d.viewsrd.importer:import_mvt",
}


def importer(kind: str) -> Callable[..., None]:
    """What turns that baseline's file into a checkpoint of ours. It takes the two paths first."""
    return resolve_name(_IMPORTERS[kind])


def named_checkpoint(name: str) -> Path:
    """For a key of ``ENTRIES``. A baseline's file is downloaded and converted once."""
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
        importer("vote2cap-detr++")(original, path, words)
    finally:
        original.unlink()  # it is no longer needed or, if it was damaged, must be fetched anew
