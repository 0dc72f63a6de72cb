"""From queries to their decoupled sentences."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import torch
from mmdet3d.registry import TASK_UTILS
from tqdm import tqdm

from mmlang3d.language.mentions import Mention, MentionFinder
from mmlang3d.language.sentence_cache import Decoupled, SentenceCache
from mmlang3d.structures.reference import plain_sentence
from mmlang3d.utils.errors import UserError
from mmlang3d.utils.files import shipped
from mmlang3d.utils.log import logger

from .matching import best_candidate, is_good_enough
from .questions import LanguageModel, Question, sentence_of_reply
from .rules import ANOTHER_OBJECT, ClauseRewriter, relation_before, without_partner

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
_MOST_UNANSWERED = 0.05  # of the anchors; a small LLM now and then repeats itself without end
_EMPTY_FROM_THE_START = 50  # replies, after which more calls would only cost

Group = tuple[Question, ...]  # all that may be asked about one anchor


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
        stop_early: ask one question at a time, and keep the first reply that names the target and
            this anchor alone, in a relation of the query's. The plain prompt is asked first, and
            then an example in the query's own words. Not in the paper.
        split_between: where the target is between two anchors, a question about one calls the
            other "another object". Not in the paper.
    """

    def __init__(
        self,
        llm: dict[str, Any],
        prompt: str = PROMPT,
        relations: Sequence[str] = RELATIONS,
        min_anchors: int = 1,
        max_anchors: int = 7,
        plain_prompt: str | None = None,
        stop_early: bool = False,
        split_between: bool = False,
    ) -> None:
        self.prompt, self.stop_early, self.split_between = prompt, stop_early, split_between
        self.variants = [(prompt, relation) for relation in relations]
        self.variants += [(plain_prompt, "")] if plain_prompt else []
        try:
            for template, _ in self.variants:
                template.format(query="", target="", anchor="", example="")
        except (LookupError, AttributeError, ValueError) as error:
            raise ValueError(f"The prompt has an unknown or broken field: {error}") from None
        self.llm: LanguageModel = TASK_UTILS.build(llm)
        self.min_anchors, self.max_anchors = min_anchors, max_anchors

    @property
    def name(self) -> str:
        """What caches and checkpoints record as the sentences' writer."""
        return self.llm.name

    @staticmethod
    def config_behind(decoupled_by: Sequence[str]) -> Path | None:
        is_rules = list(decoupled_by) == [ClauseRewriter.name]
        return shipped("configs/viewsrd/srd/srd-rules.py") if is_rules else None

    def __call__(
        self, queries: Iterable[str], classifier: Any, cache: SentenceCache, dry_run: bool = False
    ) -> dict[str, Decoupled]:
        """Decouple plain sentences, and store the results. A dry run only counts the calls.

        Args:
            classifier: a ``TargetClassifier`` or a ``ViewSRD``, in eval mode.
        """
        mentions = self.mentions(queries, classifier)
        asked = {query: self.questions(query, *found) for query, found in mentions.items()}
        prompts = {q.prompt for groups in asked.values() for group in groups for q in group}
        cached = sum(cache.reply(self.llm.name, prompt) is not None for prompt in prompts)
        logger.info(
            "%d sentences need %s%d calls to %s; %d replies are cached.",
            *(
                len(asked),
                "at most " * self.stop_early,
                len(prompts) - cached,
                self.llm.name,
                cached,
            ),
        )
        if dry_run:
            return {}
        chosen: dict[Group, str] = {}
        empty: set[str] = set()  # the prompts whose replies hold no sentence
        # Each group of questions, with all the anchors of its query.
        groups = {tuple(group): mentions[query][1] for query in asked for group in asked[query]}
        if self.stop_early:
            chosen = self._first_good_replies(groups, cache, empty)
        else:
            self._ask([question for group in groups for question in group], cache, empty)
        candidates = {
            group: [text for question in group if (text := self._reply(question, cache))]
            for group in groups
            if group not in chosen
        }
        failed = [
            group
            for group, texts in candidates.items()
            if not texts and any(question.prompt in empty for question in group)
        ]
        self._check_unanswered(failed, len(groups))
        classes = _classes(classifier, (text for own in candidates.values() for text in own))
        results = {}
        for query, (target, anchors) in mentions.items():
            rewrites = []
            for group in map(tuple, asked[query]):
                if group in chosen:
                    rewrites.append(chosen[group])
                elif texts := candidates[group]:
                    keeps = [classes[text] == target.label for text in texts]
                    rewrites.append(best_candidate(query, texts, keeps, len(asked[query])))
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
        phrases = [anchor.phrase for anchor in anchors]
        return [self._group(query, target.phrase, anchor, phrases) for anchor in phrases]

    def _group(self, query: str, target: str, anchor: str, anchors: list[str]) -> list[Question]:
        variants = self.variants
        if self.split_between:
            query = without_partner(query, anchor, [other for other in anchors if other != anchor])
        if self.stop_early:
            own = relation_before(query, anchor)
            plain = [variant for variant in variants if not variant[1]]
            variants = [*plain, *([(self.prompt, own)] if own else []), *variants]
        return [_question(query, target, anchor, *variant) for variant in dict.fromkeys(variants)]

    def _first_good_replies(
        self, groups: dict[Group, list[Mention]], cache: SentenceCache, empty: set[str]
    ) -> dict[Group, str]:
        chosen, turn = {}, 0
        while waiting := [group for group in groups if group not in chosen and group[turn:]]:
            self._ask([group[turn] for group in waiting], cache, empty)
            for group in waiting:
                _, query, target, anchor = group[turn]
                others = [item.phrase for item in groups[group] if item.phrase != anchor]
                reply = self._reply(group[turn], cache)
                if is_good_enough(reply, query, target, anchor, others):
                    chosen[group] = reply
            turn += 1
        return chosen

    def _reply(self, question: Question, cache: SentenceCache) -> str:
        return plain_sentence(sentence_of_reply(cache.reply(self.llm.name, question.prompt) or ""))

    def _ask(self, questions: list[Question], cache: SentenceCache, empty: set[str]) -> None:
        """Store each usable reply, and add the prompts of the others to ``empty``."""
        pending = {q.prompt: q for q in questions if not self._reply(q, cache)}
        if not pending:
            return
        # Prompts that are left over from an earlier try are the likeliest to fail again.
        is_hopeful = bool(empty) or len(pending) < len({q.prompt for q in questions})
        with tqdm(total=len(pending), desc="Decoupling", unit="call", mininterval=1) as progress:
            for replies in self.llm.answer(list(pending.values())):
                sentences = {
                    prompt: sentence_of_reply(text, pending[prompt].target, pending[prompt].anchor)
                    for prompt, text in replies.items()
                }
                usable = {prompt: text for prompt, text in sentences.items() if text}
                cache.add_replies(self.llm.name, usable)
                empty |= sentences.keys() - usable.keys()
                is_hopeful = is_hopeful or bool(usable)
                if not is_hopeful and len(empty) >= _EMPTY_FROM_THE_START:
                    raise self._no_replies(f"the first {len(empty)} prompts")
                progress.update(len(replies))

    def _check_unanswered(self, failed: list[Group], count: int) -> None:
        if not failed:
            return
        share = f"{len(failed)} of the {count} anchors, such as that in {failed[0][0].query!r}"
        if len(failed) == count or len(failed) > max(1, _MOST_UNANSWERED * count):
            raise self._no_replies(share)
        logger.warning("There is no rewrite for %s. The next run asks again.", share)

    def _no_replies(self, subject: str) -> UserError:
        return UserError(
            f"{self.llm.name} gave only empty or cut replies for {subject}. Raise its max_tokens, "
            "as a reasoning model needs, or choose another model. The usable replies are kept."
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
    if relation == "between":
        example += f" and {ANOTHER_OBJECT}"
    prompt = template.format(query=query, target=target, anchor=anchor, example=example)
    return Question(prompt, query, target, anchor)


@torch.no_grad()
def _classes(classifier: Any, sentences: Iterable[str]) -> dict[str, str]:
    unique = sorted(dict.fromkeys(sentences), key=len)  # like lengths need little padding
    batches = (unique[i : i + _CLASSIFIER_BATCH] for i in range(0, len(unique), _CLASSIFIER_BATCH))
    labels = (label for batch in batches for label in classifier.classify(batch))
    return dict(zip(unique, labels, strict=True))
