"""How large an input may be. Each limit is far above real use; docs/limits.md lists them."""

from __future__ import annotations

from .errors import DataError

LIMITS = {
    "points": 50_000_000,
    "faces": 100_000_000,
    "pixels in a texture": 170_000_000,
    "objects": 100_000,
    "predicted boxes": 2_000,  # of one scan in a submission, whose scoring compares them in pairs
    "characters in a sentence": 5_000,
    "levels of nesting": 32,
    "bytes of text": 2**29,
    "bytes of scan": 2**32,
}


def check_limit(count: float, unit: str, place: object) -> None:
    if count > LIMITS[unit]:
        raise DataError(f"{place}: {count:,.0f} {unit}; the limit is {LIMITS[unit]:,}")


def check_sentence(text: str, place: object) -> None:
    check_limit(len(text), "characters in a sentence", place)
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise DataError(f"{place}: character {error.start + 1} is not valid Unicode") from None
