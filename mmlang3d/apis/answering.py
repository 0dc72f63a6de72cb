"""From a sentence to an answer: the grounding model's call, its matches and its anchors."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from mmdet3d.structures import Det3DDataSample
from mmengine import Config
from mmengine.dataset import Compose, pseudo_collate

from mmlang3d.datasets.candidates import Candidates, gt_objects, proposed_objects
from mmlang3d.geometry.floor import storey_of
from mmlang3d.io.annotations.boxes import BoxRow
from mmlang3d.language.mentions import MentionFinder, words_of
from mmlang3d.language.sentence_cache import Decoupled, open_sentence_cache
from mmlang3d.models.contracts import GroundingModel, ReadsSentences
from mmlang3d.structures.reference import plain_sentence
from mmlang3d.structures.room import FROM_LABELS, Anchor, Answer, Room, RoomObject
from mmlang3d.utils.errors import MissingDataError, UserError
from mmlang3d.utils.files import PathLike
from mmlang3d.utils.limits import check_sentence
from mmlang3d.utils.log import logger
from mmlang3d.zoo.index import STARTER_GROUNDER

from .loading import build_decoupler, decoupler_in, load_chosen_model, load_classifier
from .measuring import with_box_colors

_DATASET_STEPS = ("LoadCandidates", "SelectContext")  # here all the objects are at hand
_SAMPLING_SEED = 2020


class EncodedRoom(NamedTuple):
    """All that does not depend on the sentence. ``scenes`` is the model's own, for one room."""

    sample: Det3DDataSample
    scenes: Any


class Grounder:
    """The arguments are those of ``GroundingInferencer``. ``notes`` are its warnings so far."""

    def __init__(
        self,
        config: Config | PathLike | None = None,
        weights: PathLike | None = None,
        device: str | None = None,
        srd: bool | PathLike = True,
        classifier: PathLike | None = None,
        cache: PathLike | None = None,
    ) -> None:
        self.loaded = loaded = load_chosen_model(config, weights, STARTER_GROUNDER, device)
        self.model, self.notes = loaded.model, list(loaded.notes)
        if not isinstance(loaded.model, GroundingModel):
            raise UserError(f"{loaded.path} is not a checkpoint of a grounding model.")
        self.pipeline = Compose([s for s in loaded.pipeline if s["type"] not in _DATASET_STEPS])
        settings = (srd and loaded.decoupler) if isinstance(srd, bool) else decoupler_in(srd)
        self.decoupler = build_decoupler(settings, device) if settings else None
        self._note_other_decoupling(by_checkpoint=srd is True)
        self.classifier = load_classifier(classifier, device) if classifier else self.model
        self.cache = Path(cache) if cache else None
        self._decoupled: dict[str, Decoupled] = {}

    @torch.no_grad()
    def encode(self, room: Room) -> EncodedRoom:
        candidates = _candidates(with_box_colors(room) if self._has_rules else room)
        given = {"candidates": candidates, "scan": room.scan, "scan_id": room.scan.id}
        packed = self.pipeline(given | {"sampling_seed": _SAMPLING_SEED})
        batch = self.model.data_preprocessor(pseudo_collate([packed]), False)
        samples = batch["data_samples"]
        features = self.model.object_features(batch["inputs"], samples)
        return EncodedRoom(samples[0], self.model.encode_scenes(features, samples))

    @torch.no_grad()
    def answer(
        self, room: Room, encoded: EncodedRoom, texts: Sequence[str], batch_size: int = 1
    ) -> list[Answer]:
        if batch_size < 1:
            raise UserError(f"batch_size must be positive, not {batch_size}")
        queries = [query_of(text, number) for number, text in enumerate(texts, 1)]
        if isinstance(self.model, ReadsSentences):
            for number, query in enumerate(queries, 1):
                self.model.check_length(query, f"Sentence {number}")
        samples = [self._sample(encoded, query) for query in queries]
        for start in range(0, len(samples), batch_size):
            batch = samples[start : start + batch_size]
            copies = (part.expand(len(batch), *part.shape[1:]) for part in encoded.scenes)
            self.model.answer(encoded.scenes._make(copies), batch)
        return [_answer(room, *row) for row in zip(texts, samples, strict=True)]

    @property
    def _has_rules(self) -> bool:
        return isinstance(self.model, ReadsSentences) and self.model.decouples_by_rules

    def _sample(self, encoded: EncodedRoom, query: str) -> Det3DDataSample:
        if self._has_rules and self.decoupler is None:
            return encoded.sample.new(metainfo={"sentences": [query]})
        parts = self._decouple(query)
        sample = encoded.sample.new(metainfo={"sentences": [query, *parts.rewrites]})
        sample.decoupled = parts
        return sample

    def _decouple(self, query: str) -> Decoupled:
        """One query at a time, so that no answer depends on the other sentences; and each once."""
        if query not in self._decoupled and self.decoupler is not None:
            with open_sentence_cache(self.cache) as cache:
                try:
                    self._decoupled[query] = self.decoupler([query], self.classifier, cache)[query]
                except MissingDataError as error:
                    raise MissingDataError(
                        f"{error} To read sentences whole instead, give --no-srd or srd=False."
                    ) from None
        if query in self._decoupled:
            return self._decoupled[query]
        (label,) = self.classifier.classify([query])
        target, anchors = self._mentions.target_and_anchors(query, label)
        return Decoupled(target.label, [item.label for item in anchors], [])

    @cached_property
    def _mentions(self) -> MentionFinder:
        return MentionFinder(self.classifier.class_names.names)

    def _note_other_decoupling(self, by_checkpoint: bool) -> None:
        trained, used = self.loaded.decoupled_by, self.decoupler and self.decoupler.name
        if by_checkpoint and self.loaded.decoupler_note:
            self._note(self.loaded.decoupler_note)
        elif trained and used not in trained:
            now = f"are decoupled by {used}" if used else "are read whole"
            self._note(
                f"The model learned from sentences decoupled by {', '.join(trained)}; these {now}."
            )

    def _note(self, note: str) -> None:
        logger.warning("%s", note)
        self.notes.append(note)


def query_of(text: str, number: int = 1) -> str:
    """The form in which the model reads the ``number``-th sentence, once it is known to be one."""
    if not isinstance(text, str):
        raise UserError(f"Sentence {number} is a {type(text).__name__}, not text.")
    check_sentence(text, f"Sentence {number}")
    if not words_of(text):
        raise UserError(f"Sentence {number} has no words.")
    return plain_sentence(text)


def _candidates(room: Room) -> Candidates:
    if room.origin == FROM_LABELS:
        return gt_objects(room.scan)
    rows = [
        BoxRow(item.id, tuple(item.box.tolist()), item.label, rgb=item.rgb, score=item.score)
        for item in room.instances
    ]
    found, items = proposed_objects(room.scan, rows), room.instances
    storeys = [storey_of(item.box[2], room.floors) for item in items]
    return replace(
        found,
        label_probs=[
            item.label_probs or {label: 1.0}
            for item, label in zip(items, found.labels, strict=True)
        ],
        headings=np.array([np.nan if item.heading is None else item.heading for item in items]),
        floors=np.array(room.floors)[storeys] if room.floors else None,
    )


def _answer(room: Room, text: str, sample: Det3DDataSample) -> Answer:
    predicted, decoupled = sample.pred_instances_3d, sample.decoupled
    ids, by_id = predicted.object_ids.tolist(), {item["id"]: item for item in room.objects}
    ranked: list[RoomObject] = [
        {**by_id[object_id], "score": score}
        for object_id, score in zip(ids, predicted.scores_3d.tolist(), strict=True)
    ]
    has_matches = "is_match" in predicted
    matches = predicted.object_ids[predicted.is_match].tolist() if has_matches else ids[:1]
    # The anchors' columns are in the order of the text, and a head may have too few or too many.
    anchors: list[Anchor] = [
        {**ranked[int(scores.argmax())], "score": float(scores.max()), "mention": name}
        for name, scores in zip(decoupled.anchors, predicted.anchor_scores.T, strict=False)
        if scores.any()
    ]
    return {
        "sentence": text,
        "target_class": decoupled.target,
        "decoupled": list(decoupled.rewrites),
        "matches": matches,
        "missing": None if matches else sample.get("missing", decoupled.target),
        "nearest": None if matches else ids[0],
        "missing_anchors": sample.get("not_found", []),
        "unmet_relations": sample.get("unmet", []),
        "anchors": anchors,
        "objects": ranked,
    }
