"""Rows with named fields, from CSV, TSV, JSON or JSON Lines."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mmlang3d.utils.errors import DataError

from .text import parse_json, read_text

_DELIMITERS = ",\t;|"
_MAX_TITLE_LINES = 20
_JSON_START = re.compile(r'\s*(\{|\[\s*([\[\]{"\d]|$))')  # but not a title such as "[draft]"

Columns = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Row:
    """``fields`` holds the wanted columns that have a value, and ``record`` every column as it
    stands. ``place`` is the file and row."""

    place: str
    fields: dict[str, Any]
    record: Mapping[str, Any] = field(default_factory=dict)


def read_rows(
    path: Path,
    required: Columns,
    optional: Columns | None = None,
    may_be_empty: Sequence[str] = (),
    check: Callable[[Mapping[str, Any], str], None] | None = None,
) -> list[Row]:
    """Read a table. Each field lists the column names it may go by, in order of preference.

    Letter case, spacing, column order, other columns, a title and empty rows make no difference.
    Of the required fields in ``may_be_empty``, only the column must be there. ``check`` sees
    each record and its place first.
    """
    text = read_text(path)
    is_json = path.suffix.lower() in (".json", ".jsonl") or _JSON_START.match(text)
    records = _json_records(text, path) if is_json else _delimited_records(text, path, required)
    columns = {**required, **(optional or {})}
    rows = []
    for place, record in records:
        if check:
            check(record, place)
        fields = {}
        for key, names in columns.items():
            values = (record.get(name) for name in names)
            if (value := next((v for v in values if v not in (None, "")), None)) is not None:
                fields[key] = value
            elif key in required and not (key in may_be_empty and set(names) & set(record)):
                raise DataError(f"{place}: no value for {' or '.join(names)}")
        rows.append(Row(place, fields, record))
    return rows


def _plain_name(name: str) -> str:
    return re.sub(r"[\s-]+", "_", name.strip().lower())


def _json_records(text: str, path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    lines = text.split("\n")
    if re.match(r"\s*\{.*\}\s*$", text.lstrip().partition("\n")[0]):
        items = [
            (f"{path}, line {number}", parse_json(line, path, number))
            for number, line in enumerate(lines, 1)
            if line.strip()
        ]
    else:
        content = parse_json(text, path)
        listed = content if isinstance(content, list) else [content]
        items = [(f"{path}, record {number}", item) for number, item in enumerate(listed, 1)]
    for place, item in items:
        if not isinstance(item, dict):
            raise DataError(f"{place}: expected an object with named fields, not {item!r:.60}")
        for own_place, record in _unnested(item, place, str(path)):
            yield own_place, {_plain_name(key): _stripped(value) for key, value in record.items()}


def _unnested(item: dict[str, Any], place: str, keys: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """The record itself; or those filed in it by key, as Scan2Cap's are by scan, object and id."""
    if not item or not all(isinstance(value, dict) for value in item.values()):
        yield place, item
        return
    for key, value in item.items():
        if value:
            yield from _unnested(value, f"{keys}, {key}", f"{keys}, {key}")


def _stripped(value: Any) -> Any:
    return value.strip() if isinstance(value, str) else value


def _delimited_records(
    text: str, path: Path, required: Columns
) -> Iterator[tuple[str, dict[str, Any]]]:
    # Files joined end to end keep their byte order marks.
    lines = [line.lstrip("\ufeff") for line in io.StringIO(text)]
    start, delimiter, header = _find_header(lines, path, required)
    if repeated := sorted({name for name in header if name and header.count(name) > 1}):
        raise DataError(f"{path}, line {start}: more than one column is named {repeated[0]}")
    reader = csv.reader(lines[start:], **_dialect(lines, delimiter))
    while True:
        place = f"{path}, line {start + reader.line_num + 1}"
        try:
            cells = [cell.strip() for cell in next(reader)]
        except StopIteration:
            return
        except csv.Error as error:
            raise DataError(f"{place}: broken quoting ({error})") from None
        if any(cells[len(header) :]):
            raise DataError(
                f"{place}: {len(cells)} cells under {len(header)} columns. "
                f"Put quotes around cells that hold {delimiter!r}."
            )
        # Files joined end to end repeat their header.
        if any(cells) and [_plain_name(cell) for cell in cells] != header:
            yield place, dict(zip(header, cells, strict=False))


def _dialect(lines: list[str], delimiter: str) -> dict[str, Any]:
    """Tab-separated files often have no quoting at all, and a quote in them is then plain text."""
    dialect = {"delimiter": delimiter, "skipinitialspace": True, "strict": True}
    if delimiter == "\t":
        try:
            list(csv.reader(lines, **dialect))  # type: ignore[arg-type]
        except csv.Error:
            return dialect | {"quoting": csv.QUOTE_NONE}
    return dialect


def _column_names(line: str, delimiter: str) -> list[str]:
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:
        return []
    return [_plain_name(cell.strip().strip('"')) for cell in cells]


def _find_header(lines: list[str], path: Path, required: Columns) -> tuple[int, str, list[str]]:
    """The header's line number, the delimiter, and the column names.

    ``csv.Sniffer`` would be misled by a title, or by a comma in an unquoted name. The right
    delimiter is the one under which the wanted columns appear.
    """
    for number, line in enumerate(lines[:_MAX_TITLE_LINES], 1):
        for delimiter in _DELIMITERS:
            names = _column_names(line, delimiter)
            if all(set(options) & set(names) for options in required.values()):
                return number, delimiter, names
    wanted = "; ".join(" or ".join(names) for names in required.values())
    raise DataError(f"{path}: no header in the first {_MAX_TITLE_LINES} lines names: {wanted}")
