"""Text and JSON files, however they were saved."""

from __future__ import annotations

import io
import json
import re
import zipfile
import zlib
from collections import Counter
from pathlib import Path
from typing import Any

from mmlang3d.utils.errors import DataError, MissingDataError
from mmlang3d.utils.limits import LIMITS, check_limit

SCANNET_SOURCE = "Request ScanNet v2 at https://github.com/ScanNet/ScanNet"
_SOURCES = {
    r"scanrefer.*\.json": "Request ScanRefer at https://github.com/daveredrum/ScanRefer",
    r"[ns]r3d.*": "Download Nr3D and Sr3D from https://referit3d.github.io",
    r"scannetv2_\w+\.txt": "The split lists are in Tasks/Benchmark of "
    "https://github.com/ScanNet/ScanNet",
    r".*labels.*\.tsv": f"{SCANNET_SOURCE}; its download script fetches this with --label_map",
    r"scene\d+_\d+.*(ply|json|txt)": SCANNET_SOURCE,
}


def require_file(path: Path) -> Path:
    """Return ``path``, or say that it is missing and where such a file comes from."""
    if path.is_file():
        _refuse_stand_in(path)
        return path
    sources = (text for name, text in _SOURCES.items() if re.fullmatch(name, path.name.lower()))
    fault = "is a folder, not a file" if path.is_dir() else "is missing"
    raise MissingDataError(" ".join([f"{path} {fault}.", *(f"{text}." for text in sources)]))


def _refuse_stand_in(path: Path) -> None:
    """What a clone or a download leaves in place of the file that was wanted."""
    with path.open("rb") as stream:
        start = stream.read(64).lstrip().lower()
    if start.startswith(b"version https://git-lfs"):
        raise DataError(f"{path} is a Git LFS pointer, not the file itself. Run `git lfs pull`.")
    if start.startswith((b"<!doctype html", b"<html")):
        raise DataError(f"{path} is a web page, not the file itself. Download the raw file.")


def require_scan_file(path: Path) -> Path:
    check_limit(require_file(path).stat().st_size, "bytes of scan", path)
    return path


def with_plain_spacing(path: Path) -> io.BytesIO:
    """A text scan with single spaces and plain line ends, for parsers that insist on them."""
    content = io.BytesIO()
    with path.open(encoding="latin-1") as lines:
        content.writelines(f"{' '.join(line.split())}\n".encode() for line in lines if line.strip())
    content.seek(0)
    return content


def _content(path: Path) -> bytes:
    """The file's bytes, or those of the one file in a zip, as benchmark submissions come."""
    check_limit(require_file(path).stat().st_size, "bytes of text", path)
    if path.suffix.lower() != ".zip":
        return path.read_bytes()
    try:
        with zipfile.ZipFile(path) as archive:
            files = [item for item in archive.infolist() if not item.is_dir()]
            files = [item for item in files if not Path(item.filename).name.startswith(".")]
            if len(files) != 1:
                raise DataError(f"{path}: holds {len(files)} files, not one")
            check_limit(files[0].file_size, "bytes of text", path)
            with archive.open(files[0]) as member:
                return member.read(files[0].file_size)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise DataError(f"{path}: not a readable zip file: {error}") from None


def read_text(path: Path) -> str:
    """Decode UTF-8, or UTF-16 or UTF-32 as its byte order mark or its zero bytes show."""
    content = _content(path)
    try:
        return re.sub(r"\r\n?", "\n", content.decode(json.detect_encoding(content)))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise DataError(
            f"{path}, line {line}: not {error.encoding} text. Save the file as UTF-8."
        ) from None


def parse_json(text: str, path: Path, first_line: int = 1) -> Any:
    try:
        content = json.loads(text.lstrip("\ufeff"), object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        place = f"line {first_line + error.lineno - 1}, column {error.colno}"
        raise DataError(f"{path}, {place}: not valid JSON: {error.msg}") from None
    except RecursionError:
        raise _too_deep(path) from None
    except ValueError as error:
        raise DataError(f"{path}: not usable JSON: {error}") from None
    level: list[Any] = [[content]]
    for _ in range(LIMITS["levels of nesting"] + 1):
        children = (item.values() if isinstance(item, dict) else item for item in level)
        level = [child for group in children for child in group if type(child) in (dict, list)]
        if not level:
            return content
    raise _too_deep(path)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """``json`` would keep the last value in silence."""
    content = dict(pairs)
    if len(content) < len(pairs):
        repeated = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise ValueError(f"the key {repeated!r:.60} appears twice in one object")
    return content


def _too_deep(path: Path) -> DataError:
    limit = LIMITS["levels of nesting"]
    return DataError(f"{path}: not usable JSON: too many levels of nesting; the limit is {limit}")


def read_json(path: Path) -> Any:
    return parse_json(read_text(path), path)


def whole_number(value: Any, name: str, place: str) -> int:
    """5, "5" and 5.0 all give 5."""
    # Not "5.000": a spreadsheet may write five thousand so.
    match = re.fullmatch(r"\+?([0-9]{1,9})(?:[.,]00?)?", str(value).strip())
    if match is None:
        raise DataError(f"{place}: {name} must be a whole number from 0 up, not {value!r:.60}")
    return int(match[1])
