"""Word lists are INI files, in which each key has a list of phrases with commas between them."""

from __future__ import annotations

from configparser import ConfigParser
from pathlib import Path


def read_word_lists(path: Path) -> dict[str, dict[str, tuple[str, ...]]]:
    """The phrases of each key of each section, in the file's order."""
    file = ConfigParser(delimiters=("=",), interpolation=None)
    file.read_string(path.read_text("utf-8"))
    return {
        section: {key: _phrases(text) for key, text in file[section].items()}
        for section in file.sections()
    }


def _phrases(text: str) -> tuple[str, ...]:
    return tuple(" ".join(phrase.split()) for phrase in text.split(",") if phrase.strip())
