"""The objects that a training sentence names besides its target, which supervise ViewSRD."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from mmlang3d.language.mentions import MentionFinder
from mmlang3d.structures import NO_OBJECT, Reference, ScanObject, boxes_of
from mmlang3d.structures.classes import plain_label
from mmlang3d.utils.errors import DataError

ANCHOR_SOURCES = ("auto", "sr3d", "human", "pseudo", "text", "none")


class AnchorLabeller:
    """Takes each sentence's anchors from its row, or else from the labels that its text names.

    Args:
        source: one of ``ANCHOR_SOURCES``.
        raw_labels: what a text may name.
        classes: each raw label's class, where the objects have classes in place of raw labels.
    """

    def __init__(
        self, source: str, raw_labels: Sequence[str], classes: Mapping[str, str] | None = None
    ) -> None:
        self.source, self.classes = source, classes or {}
        self.sources_used: set[str] = set()
        self._finder = MentionFinder(raw_labels)

    def anchors(
        self, row: Reference, target_label: str, objects: Sequence[ScanObject]
    ) -> list[dict[str, Any]]:
        """Each anchor's ``label`` and, where known, its ``id`` and ``box``."""
        given = next((a for a in row.anchors if self.source in ("auto", a.source)), None)
        if given is not None:
            source, pairs = given.source, list(zip(given.labels, given.ids, strict=True))
        elif self.source == "none":
            source, pairs = "none", []
        elif self.source in ("auto", "text"):
            source, pairs = "text", self._from_text(row, target_label, objects)
        else:
            raise DataError(f"{row.place}: has no {self.source} anchor labels")
        self.sources_used.add(source)
        by_id = {item.id: item for item in objects}
        anchors: list[dict[str, Any]] = []
        for label, object_id in pairs:
            anchors.append({"label": self.classes.get(label, label)})
            if object_id != NO_OBJECT and object_id not in by_id:
                raise DataError(f"{row.place}: unknown anchor id: no object {object_id}")
            if object_id != NO_OBJECT and by_id[object_id].has_box:
                anchors[-1] |= {"id": object_id, "box": boxes_of([by_id[object_id]])[0].tolist()}
        return anchors

    def _from_text(
        self, row: Reference, target_label: str, objects: Sequence[ScanObject]
    ) -> list[tuple[str, int]]:
        """Raw labels, each with the id of the scan's only other object of its class."""
        named = (row.target_label or target_label) if self.classes else target_label
        others = [item for item in objects if item.id != row.target_id or not self.classes]
        pairs = []
        for mention in self._finder.target_and_anchors(row.query, named)[1]:
            wanted = self.classes.get(mention.label, mention.label)
            ids = [item.id for item in others if plain_label(item.label or "") == wanted]
            pairs.append((mention.label, ids[0] if len(ids) == 1 else NO_OBJECT))
        return pairs
