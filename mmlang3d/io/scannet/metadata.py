"""ScanNet's label table and split lists."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Mapping
from pathlib import Path

from mmlang3d.io.tables import read_rows
from mmlang3d.io.text import parse_json, read_text, whole_number
from mmlang3d.structures.classes import OTHER_PROP, plain_label
from mmlang3d.utils.errors import DataError, abridged
from mmlang3d.utils.files import PathLike
from mmlang3d.utils.log import logger

LABEL_TABLE_NAME = "scannetv2-labels.combined.tsv"
# As ScanNet's script, MMDetection3D, 3D-VisTA and SceneVerse have it.
_TABLE_FOLDERS = (".", "meta_data", "annotations/meta_data", "ScanNet/annotations/meta_data")


def read_label_table(path: PathLike) -> dict[str, int]:
    """Plain raw label to NYU40 id."""
    table: dict[str, int] = {}
    for row in read_rows(Path(path), {"label": ("raw_category",), "id": ("nyu40id",)}):
        label = plain_label(str(row.fields["label"]))
        nyu40id = whole_number(row.fields["id"], "nyu40id", row.place)
        if nyu40id > 40:
            raise DataError(f"{row.place}: nyu40id {nyu40id} is above 40")
        if table.setdefault(label, nyu40id) != nyu40id:
            raise DataError(f"{row.place}: {label!r} already has nyu40id {table[label]}")
    return table


def nyu40id_of(label: str, table: Mapping[str, int] | None, path: Path) -> int | None:
    """None without a table. ``path`` is the file that has the label."""
    if table is None:
        return None
    if plain_label(label) not in table:
        logger.warning("%s: label %r is not in the label table; its class is 'others'", path, label)
    return table.get(plain_label(label), OTHER_PROP)


def find_label_table(start: Path) -> Path | None:
    """The table in ``start`` or up to two folders above, where the usual code bases put it."""
    start = start.absolute()
    folders = (above / own for above in [start, *start.parents[:2]] for own in _TABLE_FOLDERS)
    candidates = (folder / LABEL_TABLE_NAME for folder in folders)
    return next((path for path in candidates if path.is_file()), None)


def read_split(path: PathLike) -> list[str]:
    """Scan ids, sorted, from a file with one per line or from a JSON array."""
    text = read_text(Path(path))
    if text.lstrip().startswith("["):
        entries = parse_json(text, Path(path))
    else:
        entries = [line.partition("#")[0].strip().lstrip("\ufeff") for line in text.split("\n")]
    for number, entry in enumerate(entries, 1):
        if not isinstance(entry, str) or not re.fullmatch(r"[\w.-]*", entry):
            raise DataError(f"{path}, entry {number}: {entry!r:.60} is not a scan id")
    if not any(entries):
        raise DataError(f"{path} lists no scan")
    if repeated := [entry for entry, count in Counter(entries).items() if entry and count > 1]:
        logger.warning("%s lists %s more than once; each counts once.", path, abridged(repeated))
    return sorted(set(entries) - {""})


def scans_of_split(path: PathLike, known: Collection[str], source: object) -> set[str]:
    """Those of the ids ``known`` to ``source`` that the split lists. It names any that are not.

    An id that differs from a known one only in case means that one.
    """
    by_lower_case = {scan_id.lower(): scan_id for scan_id in known}
    listed = [i if i in known else by_lower_case.get(i.lower(), i) for i in read_split(path)]
    if unknown := [scan_id for scan_id in listed if scan_id not in known]:
        logger.info(
            "%s has nothing on %d of the %d scans in %s: %s",
            source,
            len(unknown),
            len(listed),
            path,
            abridged(unknown, 5),
        )
    return set(listed) & set(known)


def check_one_split(scan_ids: Collection[str], source: object, data_root: PathLike) -> None:
    """Refuse to train on a whole file that has scans of both of ScanNet's splits."""
    train, val = (Path(data_root, f"scannet/splits/scannetv2_{s}.txt") for s in ("train", "val"))
    if all(
        path.is_file() and not set(read_text(path).split()).isdisjoint(scan_ids)
        for path in (train, val)
    ):
        raise DataError(
            f"{source} has sentences about the scans of both {train.name} and {val.name}, so "
            "training would see the validation set. Give each dataset its `split_file`."
        )
