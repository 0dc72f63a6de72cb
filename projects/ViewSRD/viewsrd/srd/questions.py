"""What the decoupler asks of a back end."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol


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


def sentence_of_reply(reply: str) -> str:
    """The first line after any reasoning, without quotes or emphasis; "" if there is none."""
    # Some servers drop the opening tag, and a reply cut short lacks the closing one.
    said = reply.rpartition("</think>")[2].partition("<think>")[0]
    lines = (line.strip(" \t\"'`*\u201c\u201d") for line in said.splitlines())
    return next((line for line in lines if re.search(r"\w", line) and line[-1] != ":"), "")
