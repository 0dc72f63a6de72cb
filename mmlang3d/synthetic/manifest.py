"""Which files of a data root were generated, so that generating again replaces only those."""

from __future__ import annotations

import hashlib
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock

from mmlang3d.io.text import read_json, read_text
from mmlang3d.utils.errors import UserError
from mmlang3d.utils.files import write_json

_MANIFEST = "generated_rooms.json"
_FOLDERS = ("scannet", "scanrefer", "referit3d", "grounding")
_ROOM_ID = re.compile(r"(train|val|test)room\d{4,}_00")


def holds_generated_rooms(root: Path) -> bool:
    """Whether the rooms to train on are all generated."""
    listing = root / "scannet/splits/scannetv2_train.txt"
    if not (root / _MANIFEST).exists() or not listing.exists():
        return False
    return all(map(_ROOM_ID.fullmatch, read_text(listing).split()))


@contextmanager
def replacing_generated_rooms(root: Path, settings: Mapping[str, Any]) -> Iterator[Path]:
    """Yield an empty root, whose files take the place of the earlier run's if the block ends well.

    A ``root`` that holds anything else among its data is refused.
    """
    _generated_files(root)
    root.mkdir(parents=True, exist_ok=True)
    draft = root / ".generating"
    with FileLock(root / ".generating.lock"):
        shutil.rmtree(draft, ignore_errors=True)  # of a run that was killed
        try:
            yield draft
            old, new = _generated_files(root), _digests(draft)
            # Both are listed meanwhile, so a run that is killed here can be run again.
            write_json(root / _MANIFEST, {**settings, "files": [*old.items(), *new.items()]})
            for name in old:
                (root / name).unlink()
                if _ROOM_ID.fullmatch((folder := (root / name).parent).name):
                    _remove_if_empty(folder)
            for name in new:
                (root / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.move(draft / name, root / name)
            write_json(root / _MANIFEST, {**settings, "files": list(new.items())})
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def _remove_if_empty(folder: Path) -> None:
    if not any(folder.iterdir()):
        folder.rmdir()


def _generated_files(root: Path) -> dict[str, str]:
    """Each file's digest by its name, once all are known to be as they were generated."""
    manifest = read_json(root / _MANIFEST) if (root / _MANIFEST).exists() else {"files": []}
    listed = set(map(tuple, manifest.get("files", ())))
    found = {}
    for name, path in _files(root):
        found[name] = _digest(path)
        if (name, found[name]) in listed or ("files" not in manifest and _looks_generated(path)):
            continue
        raise UserError(
            f"{path} was not generated, or has been changed since, and may be real data. "
            "Generate into another folder."
        )
    return found


def _looks_generated(path: Path) -> bool:
    """For a manifest without digests: the file is of a generated room, or names no other."""
    if _ROOM_ID.match(path.name):
        return True
    if not re.fullmatch(
        r"scannetv2.*|ScanRefer_filtered_.*|sr3d\.csv|(train|val|test)\.json", path.name
    ):
        return False
    text = path.read_text(errors="replace").strip()
    if path.suffix == ".tsv":
        return text.startswith("raw_category\tnyu40id\n")
    scan_ids = {".txt": r"\S+", ".csv": r"\n([^,]*)", ".json": r'"scene_id": ?"([^"]*)'}
    named = re.findall(scan_ids.get(path.suffix, ".+"), text)
    is_empty = text in ("", "[]") or (path.suffix == ".csv" and "\n" not in text)
    return is_empty or (bool(named) and all(map(_ROOM_ID.fullmatch, named)))


def _digests(root: Path) -> dict[str, str]:
    return {name: _digest(path) for name, path in _files(root)}


def _files(root: Path) -> Iterator[tuple[str, Path]]:
    for folder in _FOLDERS:
        for path in (root / folder).rglob("[!.]*"):
            if path.is_file() or path.is_symlink():
                yield path.relative_to(root).as_posix(), path


def _digest(path: Path) -> str:
    return "a link" if path.is_symlink() else hashlib.sha256(path.read_bytes()).hexdigest()
