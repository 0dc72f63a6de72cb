"""The material files of Wavefront OBJ."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from .arrays import byte_colors
from .images import file_beside, read_image, unread_warning

_IMAGE_KEYWORDS = ("map_kd", "map_ka", "map_ke")  # a scan's light may be baked into any of them
_OPTION = re.compile(
    r"-(?:(s|o|t|mm)((?:\s+[-+]?[\d.]+(?:e[-+]?\d+)?(?=\s)){1,3})|"
    r"(?:blend[uv]|bm|boost|cc|clamp|colorspace|imfchan|texres|type)\s+\S+)\s+"
)


@dataclass(frozen=True)
class Material:
    """``color`` is (3,) uint8. ``scale`` and ``offset`` (2,) move the coordinates in ``image``."""

    color: np.ndarray | None = None
    image: np.ndarray | None = None
    scale: Sequence[float] = (1, 1)
    offset: Sequence[float] = (0, 0)


def statements(path: Path) -> Iterator[tuple[int, str, str]]:
    """Each statement's line number, its keyword in lower case, and the rest of it."""
    begun = ""
    with path.open(encoding="utf-8-sig", errors="surrogateescape") as lines:
        for number, line in enumerate(lines, 1):
            line, begun = f"{begun} {line}".strip(), ""
            if line.endswith("\\") and not line.startswith("#"):
                begun = line[:-1]
            elif line:
                keyword, *rest = line.split(maxsplit=1)
                yield number, keyword.lower(), "".join(rest)


def read_materials(
    scan: Path, libraries: Sequence[str], names: Sequence[str]
) -> tuple[list[Material], tuple[str, ...]]:
    """The material of each name, and a warning for each file that could not be read."""
    definitions: dict[str, tuple[Path, dict[str, str]]] = {}
    unread = []
    for listed in libraries if names else ():
        is_one_name = file_beside(scan, listed).is_file()
        for name in [listed] if is_one_name else re.split(r"(?i)(?<=\.mtl)\s+", listed):
            try:
                definitions |= _definitions(file_beside(scan, name))
            except OSError:
                unread.append(name)

    @cache
    def image_of(name: str, library: Path) -> np.ndarray | None:
        try:
            return read_image(file_beside(scan, name, library), scan)
        except (OSError, ValueError):
            unread.append(name)
            return None

    def material(library: Path, fields: dict[str, str]) -> Material:
        name, options = _image_statement(next(filter(None, map(fields.get, _IMAGE_KEYWORDS)), ""))
        if not name:
            return Material(_color(fields.get("kd", ""), library))
        scale, offset = [*options.get("s", [1]), 1][:2], [*options.get("o", [0]), 0][:2]
        return Material(None, image_of(name, library), scale, offset)

    materials = [material(*definitions.get(name, (scan, {}))) for name in names]
    return materials, tuple(map(unread_warning, dict.fromkeys(unread)))


def _definitions(library: Path) -> dict[str, tuple[Path, dict[str, str]]]:
    definitions: dict[str, tuple[Path, dict[str, str]]] = {}
    fields: dict[str, str] = {}
    for _, keyword, rest in statements(library):
        if keyword == "newmtl":
            definitions[rest] = (library, fields := {})
        else:
            fields[keyword] = rest
    return definitions


def _image_statement(text: str) -> tuple[str, dict[str, list[float]]]:
    """The file's name, which may have spaces, and the numbers of the options before it."""
    options = {}
    while option := _OPTION.match(text):
        if option[1]:
            options[option[1]] = [float(word) for word in option[2].split()]
        text = text[option.end() :]
    return text, options


def _color(text: str, library: Path) -> np.ndarray | None:
    """None for a colour that is absent, or is given as a spectrum. One number is a grey."""
    if not re.match(r"[\d.]", text):
        return None
    numbers = np.array(text.partition("#")[0].split()[:3], dtype=float)
    return byte_colors(np.resize(numbers, (1, 3)), library)[0]
