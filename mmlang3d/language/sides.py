"""What a flip of the room does to an English sentence."""

from __future__ import annotations

import re

# "Right next to the bed" names no side.
_SIDE = re.compile(
    r"\b(left|right(?! (?:next|beside|by|in|above|below|under|behind|on top|near|against)))"
    r"(?=\b|most|hand|side)",
    re.IGNORECASE,
)


def with_sides_swapped(text: str) -> str:
    return _SIDE.sub(lambda side: "right" if side[0].lower() == "left" else "left", text)
