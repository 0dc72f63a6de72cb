"""Decoupling without an LLM."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from mmdet3d.registry import TASK_UTILS

from mmlang3d.language.mentions import words_of

from .questions import Question

_RELATION = re.compile(
    r"\b(?:(?:closest|closer|close|nearest|nearer|next) to|(?:far|farthest|farther)(?: away)? from"
    r"|(?:in the (?:middle|center)|(?:on|to) the (?:left|right)(?: side)?|in front|on top) of"
    r"|near|beside|between|behind|above|below|beneath|under(?:neath)?|over|facing|supporting|on)\b"
)


@TASK_UTILS.register_module()
class ClauseRewriter:
    """Joins the target to an anchor by the last spatial phrase before it. Not in the paper.

    It is instant, and meant for template sentences such as those of the generated rooms.
    """

    name = "clause-rules-1"

    def answer(self, questions: Sequence[Question]) -> Iterator[dict[str, str]]:
        yield {question.prompt: self._rewrite(question) for question in questions}

    def _rewrite(self, question: Question) -> str:
        text = f" {' '.join(words_of(question.query))} "
        relations = _RELATION.findall(text.partition(f" {question.anchor} ")[0]) or ["with"]
        return f"the {question.target} is {relations[-1]} the {question.anchor}"
