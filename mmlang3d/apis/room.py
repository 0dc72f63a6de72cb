"""One room, read, detected and encoded once, that answers questions."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import torch
from mmdet3d.structures import Det3DDataSample

from mmlang3d.datasets.candidates import Candidates
from mmlang3d.geometry.boxes import points_in_box
from mmlang3d.geometry.floor import floor_height
from mmlang3d.language.mentions import words_of
from mmlang3d.language.sentence_cache import Decoupled
from mmlang3d.preparation.own_scan import OwnScan
from mmlang3d.structures.reference import plain_sentence
from mmlang3d.utils.errors import UserError
from mmlang3d.utils.limits import check_sentence
from mmlang3d.visualization.picture import DrawnBox

from .captioning import shown_caption

Answer = dict[str, Any]

_FLOOR_THICKNESS = 0.04  # metres
_SURE = 0.35  # a less sure box takes no points from a larger one


class Decoupling(Protocol):
    def __call__(self, query: str) -> Decoupled: ...


@dataclass(frozen=True, eq=False)
class RoomObjects:
    """The objects to choose from, a caption for each, and where they came from."""

    candidates: Candidates
    captions: list[str]
    source: str
    warnings: list[str] = field(default_factory=list)


class Room:
    """Made by ``GroundingInferencer.room``.

    Attributes:
        own: the scan, with its frame and warnings.
        objects: each with ``id``, ``label``, ``caption`` and its box in the input's frame.
    """

    @torch.no_grad()
    def __init__(
        self,
        own: OwnScan,
        found: RoomObjects,
        model: Any,
        batch: dict[str, Any],
        decouple: Decoupling,
    ) -> None:
        self.own, self.found, self._model, self._decouple = own, found, model, decouple
        samples = batch["data_samples"]
        self._sample = samples[0]
        self._scenes = model.encode_scenes(model.object_features(batch["inputs"], samples), samples)
        candidates = found.candidates
        self._row_of = {object_id: row for row, object_id in enumerate(candidates.ids.tolist())}
        self.objects = [
            own.frame.describe_box(candidates.boxes[row])
            | {"id": object_id, "label": candidates.labels[row], "caption": found.captions[row]}
            for object_id, row in self._row_of.items()
        ]

    def ask(self, text: str) -> Answer:
        """One of ``result.json``'s ``queries``, and ``points``: for each match,
        :meth:`points_of`."""
        (answer,) = self.answers([text])
        return answer | {"points": {i: self.points_of(i) for i in answer["matches"]}}

    @torch.no_grad()
    def answers(self, texts: Sequence[str], batch_size: int = 1) -> list[Answer]:
        """``result.json``'s ``queries``. The model reads ``batch_size`` sentences at once."""
        if batch_size < 1:
            raise UserError(f"batch_size must be positive, not {batch_size}")
        queries = [query_of(text, number) for number, text in enumerate(texts, 1)]
        decoupled = [self._decouple(query) for query in queries]
        samples = [
            self._sample.new(metainfo={"sentences": [query, *parts.rewrites]})
            for query, parts in zip(queries, decoupled, strict=True)
        ]
        for start in range(0, len(samples), batch_size):
            batch = samples[start : start + batch_size]
            scenes = self._scenes._make(
                part.expand(len(batch), *part.shape[1:]) for part in self._scenes
            )
            self._model.answer(scenes, batch)
        return [self._answer(*row) for row in zip(texts, decoupled, samples, strict=True)]

    def points_of(self, object_id: int) -> np.ndarray:
        """The object's points, as indices into the points that were given.

        A labelled scan knows them. Otherwise they are those in its box, without the floor and
        without what lies in the box of a much smaller object, such as a chair under a table.
        """
        if object_id not in self._row_of:
            raise UserError(f"The room has no object {object_id}.")
        if self.found.source == "labels":
            return np.flatnonzero(self.own.scan.object_ids == object_id)
        candidates, points = self.found.candidates, self._points
        box, volumes = candidates.boxes[self._row_of[object_id]], candidates.boxes[:, 3:].prod(1)
        rows = points_in_box(points, box)
        is_own = points[rows, 2] > self._floor + _FLOOR_THICKNESS
        is_sure = True if candidates.scores is None else candidates.scores >= _SURE
        for smaller in candidates.boxes[is_sure & (volumes < 0.5 * box[3:].prod())]:
            is_own[points_in_box(points[rows], smaller)] = False
        return rows[is_own] if is_own.any() else rows

    def drawn(self, answers: Sequence[Answer]) -> list[DrawnBox]:
        """The answers' matches and anchors, and then every other object in outline."""
        boxes, shown, used = self.found.candidates.boxes, [], set()
        for answer in answers:
            parts = [
                (item, answer["sentence"], "target")
                for item in answer["objects"]
                if item["id"] in answer["matches"]
            ]
            if parts:
                parts += [
                    (item, f"anchor: {item['mention']}", "anchor") for item in answer["anchors"]
                ]
            for item, text, role in parts:
                score = item["score"] if len(answer["matches"]) == 1 else None
                shown.append(DrawnBox(boxes[self._row_of[item["id"]]], text, score, role=role))
                used.add(item["id"])
        rest = (item for item in self.objects if item["id"] not in used)
        return shown + [
            DrawnBox(
                boxes[self._row_of[item["id"]]],
                shown_caption(item["caption"], item["label"]),
                listed=False,
            )
            for item in rest
        ]

    @cached_property
    def _points(self) -> np.ndarray:
        return np.asfortranarray(self.own.input_points())  # a box is sought along x first

    @cached_property
    def _floor(self) -> float:
        return floor_height(self.own.scan.points[:, 2])

    def _answer(self, text: str, decoupled: Decoupled, sample: Det3DDataSample) -> Answer:
        predicted = sample.pred_instances_3d
        ids = predicted.object_ids.tolist()

        def scored(object_id: int, score: float) -> Answer:
            return copy.copy(self.objects[self._row_of[object_id]]) | {"score": score}

        # The head has a fixed number of anchor rows, in the order of the text.
        anchors = [
            scored(ids[int(scores.argmax())], float(scores.max())) | {"mention": name}
            for name, scores in zip(decoupled.anchors, predicted.anchor_scores.T, strict=False)
        ]
        return {
            "sentence": text,
            "target_class": decoupled.target,
            "decoupled": decoupled.rewrites,
            "matches": predicted.object_ids[predicted.is_match].tolist()
            if "is_match" in predicted
            else ids[:1],
            "anchors": anchors,
            "objects": list(map(scored, ids, predicted.scores_3d.tolist())),
        }


def query_of(text: str, number: int = 1) -> str:
    """The form in which the model reads the ``number``-th sentence, once it is known to be one."""
    if not isinstance(text, str):
        raise UserError(f"Sentence {number} is a {type(text).__name__}, not text.")
    check_sentence(text, f"Sentence {number}")
    if not words_of(text):
        raise UserError(f"Sentence {number} has no words.")
    return plain_sentence(text)
