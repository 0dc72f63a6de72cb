"""What the decoupler asks of a back end."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

# "Sure!", "Okay, here is a short sentence." and the like.
_LEAD_IN = re.compile(
    r"(?i)(?:(?:sure|okay|ok|certainly|of course|absolutely)\b[!.,\s]*)?"
    r"(?:here(?:.s| is| are| you go)\b(?:[^.!]*(?:sentence|description|relat|rewrit)[^.!]*)?"
    r"(?:[.!]|$))?"
)
_MARKUP = " \t\"'`*#>-\u201c\u201d"


class Question(NamedTuple):
    """An LLM reads only ``prompt``; the other fields are what went into it."""

    prompt: str
    query: str
    target: str
    anchor: str


class LanguageModel(Protocol):
    name: str  # with the prompt, the key of a cached reply

    def answer(self, questions: Sequence[Question]) -> Iterator[dict[str, str]]:
        """Yield replies by prompt as they arrive, in any order."""


def batches_by_length(questions: Sequence[Question], size: int) -> Iterator[list[str]]:
    """The prompts, in batches that need little padding."""
    prompts = sorted((question.prompt for question in questions), key=len)
    for start in range(0, len(prompts), size):
        yield prompts[start : start + size]


def sentence_of_reply(reply: str, target: str = "", anchor: str = "") -> str:
    """The line that answers, without reasoning, preamble, label or markup; "" if there is none.

    That is the first of those that name the most of ``target`` and ``anchor``.
    """
    # Some servers drop the opening tag, and a reply cut short lacks the closing one.
    said = reply.rpartition("</think>")[2].partition("<think>")[0]
    lines = [line for line in map(_without_preamble, said.splitlines()) if re.search(r"\w", line)]
    names = [name.lower() for name in (target, anchor)]
    return max(lines, key=lambda line: sum(name in line.lower() for name in names), default="")


def _without_preamble(line: str) -> str:
    line = re.split(r":(?!\d)", line)[-1].strip(_MARKUP)
    return _LEAD_IN.sub("", re.sub(r"^\d+[.)]\s", "", line), count=1).strip(_MARKUP)
