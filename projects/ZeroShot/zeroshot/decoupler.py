"""The parser as ViewSRD's relation decoupling, in place of an LLM."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from mmdet3d.registry import TASK_UTILS

from mmlang3d.language.sentence_cache import Decoupled, SentenceCache

from .naming import RoomNames
from .parsing import parse


@TASK_UTILS.register_module()
class ParserDecoupler:
    """Writes one short sentence for each anchor that the parser finds. Not in the paper.

    It needs no LLM, target classifier or cache, so a dataset can run it as its ``decoupler``.

    Args:
        min_anchors: a query with fewer is left whole.
        max_anchors: further anchors are passed over.
    """

    name = "parser-1"

    def __init__(self, min_anchors: int = 1, max_anchors: int = 7) -> None:
        self.min_anchors, self.max_anchors = min_anchors, max_anchors
        self._names = RoomNames()

    def decouple(self, query: str) -> Decoupled:
        request = parse(query, self._names)
        anchors = [anchor.name for _, anchor in request.relations()][: self.max_anchors]
        rewrites = request.decoupled()[: self.max_anchors]
        is_split = len(anchors) >= self.min_anchors
        return Decoupled(request.target.name, anchors, rewrites if is_split else [])

    def __call__(
        self, queries: Iterable[str], classifier: Any, cache: SentenceCache, dry_run: bool = False
    ) -> dict[str, Decoupled]:
        """As ``RelationDecoupler``'s call, but that the ``classifier`` is not needed."""
        results = {} if dry_run else {query: self.decouple(query) for query in queries}
        cache.add_sentences(self.name, results)
        return results
