"""A sentence about one object."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass

_VIEW_WORDS = frozenset(
    [
        "front",
        "behind",
        "back",
        "right",
        "left",
        "facing",
        "leftmost",
        "rightmost",
        "looking",
        "across",
    ]
)


def split_words(text: str) -> tuple[str, ...]:
    """Lower-case runs of a-z and 0-9; any other visible character is a token of its own."""
    return tuple(re.findall(r"[a-z0-9]+|\S", unicodedata.normalize("NFC", text).lower()))


def plain_sentence(text: str) -> str:
    """The form in which grounding reads a sentence: lower case, single spaces, no final stop."""
    return " ".join(unicodedata.normalize("NFKC", text).lower().split()).rstrip(".!? ")


@dataclass(frozen=True)
class Anchors:
    """The objects that a sentence names besides its target. An id of -1 means none was found.

    ``source`` is "sr3d", or "human" or "pseudo" for CoT3DRef's two label sets.
    """

    source: str
    labels: tuple[str, ...]
    ids: tuple[int, ...]


@dataclass(frozen=True)
class Reference:
    """One row of a ScanRefer, Nr3D or Sr3D file.

    Attributes:
        tokens: the file's own tokens; in Nr3D they are spell-corrected and lack punctuation.
        caption_tokens: what captioning trains on and scores against. ScanRefer's own tokens, or
            else the text split by :func:`split_words`.
        target_label: the raw label that the file expects of the target, if it gives one.
        distractor_ids: the other objects with that label; None where the file does not say.
        place: the file and row, for messages.
        anchors: each set of anchor labels that the row has, best first.
        relation: Sr3D's ``reference_type``.
        number: the row's place in the file, from 0.
        target_ids: all the objects meant, in a file where a sentence may mean none or several.
            ``target_id`` is then the first of them, or -1.
        kind: Multi3DRefer's ``eval_type``.
        is_vigil3d: it is a row of ViGiL3D, which has its own way of scoring.
    """

    scan_id: str
    target_id: int
    text: str
    tokens: tuple[str, ...]
    caption_tokens: tuple[str, ...]
    target_label: str | None = None
    ann_id: str | None = None
    distractor_ids: tuple[int, ...] | None = None
    place: str = ""
    anchors: tuple[Anchors, ...] = ()
    relation: str | None = None
    mentions_target_class: bool = True
    correct_guess: bool = True
    number: int = 0
    target_ids: tuple[int, ...] | None = None
    kind: str | None = None
    is_vigil3d: bool = False

    @property
    def key(self) -> str:
        """What a submission gives as ``ann_id``: the file's own, or else the row's number."""
        return str(self.number) if self.ann_id is None else self.ann_id

    @property
    def query(self) -> str:
        """The text that grounding reads."""
        return plain_sentence(" ".join(self.tokens))

    @property
    def is_hard(self) -> bool | None:
        """More than one distractor. None for ScanRefer, which has no such split."""
        return None if self.distractor_ids is None else len(self.distractor_ids) > 1

    @property
    def is_view_dependent(self) -> bool:
        return not _VIEW_WORDS.isdisjoint(self.tokens)
