"""Decoupling without an LLM."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from mmdet3d.registry import TASK_UTILS

from mmlang3d.language.mentions import words_of

from .questions import Question

ANOTHER_OBJECT = "another object"
_RELATION = re.compile(
    r"\b(?:(?:closest|closer|close|nearest|nearer|next) to|(?:far|farthest|farther)(?: away)? from"
    r"|(?:in the (?:middle|center)|(?:on|to) the (?:left|right)(?: side)?|in front|on top) of"
    r"|near|beside|between|behind|above|below|beneath|under(?:neath)?|over|facing|supporting|on)\b"
)

_NOUN_PHRASE = r"(?:the|an?) (?:(?!and\b|the\b)\w+ ){0,3}?"


@TASK_UTILS.register_module()
class ClauseRewriter:
    """Joins the target to an anchor by the last spatial phrase before it. Not in the paper.

    It is instant, and meant for template sentences such as those of the generated rooms.
    """

    name = "clause-rules-1"

    def answer(self, questions: Sequence[Question]) -> Iterator[dict[str, str]]:
        yield {question.prompt: self._rewrite(question) for question in questions}

    def _rewrite(self, question: Question) -> str:
        relation = relation_before(question.query, question.anchor) or "with"
        return f"the {question.target} is {relation} the {question.anchor}"


def relation_before(query: str, anchor: str) -> str | None:
    """The query's last spatial phrase before the anchor."""
    text = f" {' '.join(words_of(query))} "
    relations = _RELATION.findall(text.partition(f" {anchor} ")[0])
    return relations[-1] if relations else None


def without_partner(query: str, anchor: str, others: Sequence[str]) -> str:
    """Turns "between the bed and the desk" into "between the desk and another object".

    A small LLM cannot do that itself. It copies both anchors, or makes up another relation.
    """
    own = f"({_NOUN_PHRASE}{re.escape(anchor)})"
    for other in others:
        partner = _NOUN_PHRASE + re.escape(other)
        for pair in (f"{own} and {partner}", f"{partner} and {own}"):
            pattern = rf"\b(?:(?:in )?between|in the (?:middle|center|centre) of) {pair}\b"
            query = re.sub(pattern, rf"between \1 and {ANOTHER_OBJECT}", query)
    return query
