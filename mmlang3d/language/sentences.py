"""Sentences as people read them."""

from __future__ import annotations

import re

from .kinds import singular


def as_prose(caption: str) -> str:
    """ "this is a bed . it 's red" becomes "This is a bed. It's red." """
    text = re.sub(r" (?=[.,;:!?)]|'s\b|n't\b)|(?<=\() ", "", " ".join(caption.split()))
    text = re.sub(r" ?' (?=(s|t|re)\b)", "'", text.replace(" - ", "-"))
    text = re.sub(r"\btv\b", "TV", text)
    text = re.sub(r"(^|[.!?] )([a-z])", lambda match: match[1] + match[2].upper(), text)
    return text if not text or text[-1] in ".!?" else f"{text}."


def shown_caption(caption: str, label: str) -> str:
    """A caption as a sentence. A bare label stays as it is."""
    return caption if caption == label else as_prose(caption)


def is_plural(label: str) -> bool:
    """True of "shoes" and "cups of tea", and false of "chest of drawers" and "Pallet 7"."""
    *_, head = "", *label.lower().partition(" of ")[0].split()
    return head.isalpha() and singular(head) != head


def with_article(phrase: str) -> str:
    """As in "a chair", "an armchair" and "an l shaped sofa"."""
    return f"{'an' if re.match('[aeiou]|l ', phrase.lower()) else 'a'} {phrase}"
