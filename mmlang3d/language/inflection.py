"""English plurals and articles."""

from __future__ import annotations

from functools import cache
from typing import Any


@cache
def _engine() -> Any:
    import inflect  # late: it takes a second to import

    return inflect.engine()


@cache
def plural(noun: str) -> str:
    return _engine().plural_noun(noun)


def with_article(phrase: str) -> str:
    """ "a chair", or "an armchair"."""
    return f"{_article(phrase.partition(' ')[0])} {phrase}"


@cache
def _article(word: str) -> str:
    return _engine().a(word).partition(" ")[0]
