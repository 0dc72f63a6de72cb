"""From queries to their decoupled sentences."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import torch
from mmdet3d.registry import TASK_UTILS
from tqdm import tqdm

from mmlang3d.language.mentions import Mention, MentionFinder
from mmlang3d.language.sentence_cache import Decoupled, SentenceCache
from mmlang3d.structures.reference import plain_sentence
from mmlang3d.utils.log import logger

from .matching import best_candidate
from .questions import LanguageModel, Question, sentence_of_reply

PROMPT = (
    "Description: {query}. Target: {target}. Anchor: {anchor}. Write one short sentence saying "
    "only how the target relates to this anchor. Keep the description's meaning and any viewing "
    "direction, and add no facts. Format example (its relation may not apply): {example}. Reply "
    "with the sentence only."
)
RELATIONS = (
    *("close to", "far away from", "on the left of"),
    *("on the right of", "in front of", "behind"),
)
_CLASSIFIER_BATCH = 256


@TASK_UTILS.register_module()
class RelationDecoupler:
    """Finds a query's target and anchors, has each pair rewritten, and keeps the best rewrites.

    Args:
        llm: the config of a back end.
        prompt: may use ``{query}``, ``{target}``, ``{anchor}`` and ``{example}``.
        relations: one example, and so one call for each anchor, is made of each.
        min_anchors: a query with fewer is left whole.
        max_anchors: further classes that a query names are passed over.
        plain_prompt: one more call for each anchor, without an example. Not in the paper: a small
            LLM tends to copy the example's relation.
    """

    def __init__(
        self,
        llm: dict[str, Any],
        prompt: str = PROMPT,
        relations: Sequence[str] = RELATIONS,
        min_anchors: int = 1,
        max_anchors: int = 7,
        plain_prompt: str | None = None,
    ) -> None:
        self.variants = [(prompt, relation) for relation in relations]
        self.variants += [(plain_prompt, "")] if plain_prompt else []
        try:
            for template, _ in self.variants:
                template.format(query="", target="", anchor="", example="")
        except (LookupError, AttributeError, ValueError) as error:
            raise ValueError(f"The prompt has an unknown or broken field: {error}") from None
        self.llm: LanguageModel = TASK_UTILS.build(llm)
        self.min_anchors, self.max_anchors = min_anchors, max_anchors

    def __call__(
        self, queries: Iterable[str], classifier: Any, cache: SentenceCache, dry_run: bool = False
    ) -> dict[str, Decoupled]:
        """Decouple plain sentences, and store the results. A dry run only counts the calls.

        Args:
            classifier: a ``TargetClassifier`` or a ``ViewSRD``, in eval mode.
        """
        mentions = self.mentions(queries, classifier)
        asked = {query: self.questions(query, *found) for query, found in mentions.items()}
        unique = {q.prompt: q for groups in asked.values() for group in groups for q in group}
        pending = [q for q in unique.values() if cache.reply(self.llm.name, q.prompt) is None]
        logger.info(
            "%d sentences need %d calls to %s; %d replies are cached.",
            *(len(asked), len(pending), self.llm.name, len(unique) - len(pending)),
        )
        if dry_run:
            return {}
        self._ask(pending, cache)
        replies = {p: plain_sentence(cache.reply(self.llm.name, p) or "") for p in unique}
        classes = _classes(classifier, filter(None, replies.values()))
        results = {}
        for query, (target, anchors) in mentions.items():
            rewrites = []
            for group in asked[query]:
                if candidates := [replies[q.prompt] for q in group if replies[q.prompt]]:
                    keeps = [classes[text] == target.label for text in candidates]
                    rewrites.append(best_candidate(query, candidates, keeps, len(asked[query])))
            results[query] = Decoupled(target.label, [item.label for item in anchors], rewrites)
        cache.add_sentences(self.llm.name, results)
        return results

    def mentions(
        self, queries: Iterable[str], classifier: Any
    ) -> dict[str, tuple[Mention, list[Mention]]]:
        """Each query's target and anchors. This needs no LLM."""
        finder = MentionFinder(classifier.class_names.names)
        return {
            query: finder.target_and_anchors(query, label, self.max_anchors)
            for query, label in _classes(classifier, queries).items()
        }

    def questions(
        self, query: str, target: Mention, anchors: Sequence[Mention]
    ) -> list[list[Question]]:
        """One group for each sentence to be chosen."""
        if len(anchors) < self.min_anchors:
            return []
        return [
            [_question(query, target.phrase, anchor.phrase, *variant) for variant in self.variants]
            for anchor in anchors
        ]

    def _ask(self, pending: list[Question], cache: SentenceCache) -> None:
        if not pending:
            return
        empty = 0
        with tqdm(total=len(pending), desc="Decoupling", unit="call", mininterval=1) as progress:
            for replies in self.llm.answer(pending):
                sentences = {prompt: sentence_of_reply(text) for prompt, text in replies.items()}
                usable = {prompt: text for prompt, text in sentences.items() if text}
                cache.add_replies(self.llm.name, usable)
                empty += len(replies) - len(usable)
                progress.update(len(replies))
        if empty:
            logger.warning(
                "%d replies were empty, cut short or refused, and the next run asks again. "
                "A reasoning model may need a larger max_tokens.",
                empty,
            )


@TASK_UTILS.register_module()
class QueryParaphraser(RelationDecoupler):
    """The paper's control for SRD: one plain paraphrase of the whole query.

    Args:
        llm: the config of a back end.
        prompt: may use ``{query}`` and ``{target}``.
    """

    def __init__(
        self, llm: dict[str, Any], prompt: str = "Say this in other words, in one line: {query}."
    ) -> None:
        super().__init__(llm, prompt)

    def questions(
        self, query: str, target: Mention, anchors: Sequence[Mention]
    ) -> list[list[Question]]:
        return [[_question(query, target.phrase, "", *self.variants[0])]]


def _question(query: str, target: str, anchor: str, template: str, relation: str) -> Question:
    example = f"The {target} is {relation} the {anchor}"
    prompt = template.format(query=query, target=target, anchor=anchor, example=example)
    return Question(prompt, query, target, anchor)


@torch.no_grad()
def _classes(classifier: Any, sentences: Iterable[str]) -> dict[str, str]:
    unique = sorted(dict.fromkeys(sentences), key=len)  # like lengths need little padding
    batches = (unique[i : i + _CLASSIFIER_BATCH] for i in range(0, len(unique), _CLASSIFIER_BATCH))
    labels = (label for batch in batches for label in classifier.classify(batch))
    return dict(zip(unique, labels, strict=True))
