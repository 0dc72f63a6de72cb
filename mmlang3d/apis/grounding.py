"""Find the objects that sentences mean in a user's scan."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from os import PathLike as OsPath
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmdet3d.registry import INFERENCERS
from mmengine import Config
from mmengine.dataset import Compose

from mmlang3d.datasets.candidates import proposed_objects, true_objects
from mmlang3d.geometry.boxes import iou_matrix
from mmlang3d.io.annotations.boxes import BoxRow, box_rows, read_boxes_of_scan
from mmlang3d.language.mentions import MentionFinder
from mmlang3d.language.sentence_cache import Decoupled, open_sentence_cache
from mmlang3d.models.contracts import GroundingModel
from mmlang3d.preparation.labelled_scans import place_boxes
from mmlang3d.preparation.own_scan import OwnScan
from mmlang3d.utils.errors import MissingDataError, UserError
from mmlang3d.utils.files import PathLike
from mmlang3d.visualization.picture import beside_truth
from mmlang3d.zoo.index import STARTER_GROUNDER

from .captioning import CaptionInferencer
from .inferencer import GENERATED_NOTE, Panels, Result, ScanInferencer, true_boxes
from .inputs import OneScan, Scans, scan_sources
from .loading import build_decoupler, decoupler_in, load_classifier
from .room import Room, RoomObjects, query_of

Boxes = PathLike | Sequence[Any] | np.ndarray

_DATASET_STEPS = ("LoadCandidates", "SelectContext")  # here all the objects are at hand
_SAMPLING_SEED = 2020


@INFERENCERS.register_module()
class GroundingInferencer(ScanInferencer):
    """``GroundingInferencer()(scan, "the chair by the door")``.

    Args:
        model: a config or its path; needed only for a model with parts that are not ours.
        weights: a checkpoint of ViewSRD, or its name; by default the starter's.
        device: by default a GPU, if there is one.
        detector: a detector's checkpoint or name, whose boxes become the objects. Without it they
            are the scan's labelled objects, or else the starter detector's boxes.
        srd: True decouples as the checkpoint says, False not at all; or the path of a config.
        classifier: a target classifier's checkpoint; by default the model itself serves.
        cache: a sentence cache, to keep the LLM's replies in.
        detector_config: the detector's config, if it is not one of ours.
    """

    def __init__(
        self,
        model: Config | PathLike | None = None,
        weights: PathLike | None = None,
        device: str | None = None,
        detector: PathLike | None = None,
        srd: bool | PathLike = True,
        classifier: PathLike | None = None,
        cache: PathLike | None = None,
        detector_config: Config | PathLike | None = None,
    ) -> None:
        super().__init__(
            model, STARTER_GROUNDER if model is None and weights is None else weights, device
        )
        if not isinstance(self.model, GroundingModel):
            raise UserError(f"{self.loaded.path} is not a checkpoint of a grounding model.")
        self.pipeline = Compose(
            [s for s in self.loaded.pipeline if s["type"] not in _DATASET_STEPS]
        )
        self._device = device
        self.detector = (
            CaptionInferencer(detector_config, detector, device)
            if detector or detector_config
            else None
        )
        if self.detector and GENERATED_NOTE in self.detector.notes and not self.notes:
            self.notes.append(GENERATED_NOTE.replace("This checkpoint", "The detector"))
        settings = (srd and self.loaded.decoupler) if isinstance(srd, bool) else decoupler_in(srd)
        self.decoupler = build_decoupler(settings, device) if settings else None
        self.notes += self._decoupling_notes(by_checkpoint=srd is True)
        self.classifier: Any = load_classifier(classifier, device) if classifier else self.model
        self.cache = Path(cache) if cache else None
        self._decoupled: dict[str, Decoupled] = {}

    def __call__(
        self,
        inputs: Scans,
        texts: str | Sequence[str],
        out_dir: PathLike | None = None,
        boxes: Boxes | None = None,
        pictures: bool = True,
        *,
        batch_size: int = 1,
        return_datasamples: bool = False,
        **reading: Any,
    ) -> dict[str, list[Any]]:
        """``predictions`` has each scan's ``result.json``, and ``visualization`` its pictures.

        Args:
            inputs: a scan, a folder of scans, an array of points, or a list of those.
            texts: one sentence, or several.
            out_dir: where to write the results; by default nowhere.
            boxes: the objects, in the scan's own frame: a JSON file, or a list like its content,
                or rows of centre, size and perhaps yaw.
            pictures: with ``out_dir``, draw them too.
            batch_size: how many sentences the model reads at once.
            return_datasamples: give a ``Det3DDataSample`` for each scan and sentence instead.
            reading: ``up``, ``units``, ``align``, ``scale`` and ``columns``, as for
                ``read_own_scan``.
        """
        texts = [texts] if isinstance(texts, str) else list(texts)
        if not texts:
            raise UserError("Give at least one sentence.")
        self._check_one_source(boxes)
        for number, text in enumerate(texts, 1):
            query_of(text, number)

        def predict(own: OwnScan) -> tuple[Result, Panels]:
            room = self._room(own, boxes)
            answers = room.answers(texts, batch_size)
            result = {"candidates": room.found.source, **answers[0], "queries": answers}
            unmatched = [answer["sentence"] for answer in answers if not answer["matches"]]
            panels = beside_truth(room.drawn(answers), true_boxes(own))
            if unmatched:
                panels = {
                    f"No match for {'; '.join(unmatched)!r:.90}"
                    if name == "Prediction"
                    else name: drawn
                    for name, drawn in panels.items()
                }
            return result | {"warnings": room.found.warnings}, panels

        return self._run(inputs, predict, out_dir, pictures, reading, return_datasamples)

    def room(self, scan: OneScan, boxes: Boxes | None = None, **reading: Any) -> Room:
        """Read, detect and encode one scan, for many questions. The arguments are as for a call."""
        self._check_one_source(boxes)
        sources, several = scan_sources(scan)
        if several:
            raise UserError("A room is one scan, not a list or a folder of them.")
        room = self._room(self._read(sources[0], reading), boxes)
        self._warn(room.found.warnings + self.notes)
        return room

    def _check_one_source(self, boxes: Boxes | None) -> None:
        if boxes is not None and self.detector:
            raise UserError("Give either boxes or a detector, not both.")

    @cached_property
    def _starter_detector(self) -> CaptionInferencer:
        return CaptionInferencer(device=self._device)

    def _room(self, own: OwnScan, boxes: Boxes | None) -> Room:
        if boxes is not None:
            found = self._given_objects(own, boxes)
        elif own.scan.objects and not self.detector:
            candidates = true_objects(own.scan)
            found = RoomObjects(candidates, list(candidates.labels), "labels")
        else:
            found = _detected_objects(own, self.detector or self._starter_detector)
        if not len(found.candidates):
            raise UserError(f"{own.path}: the {found.source} hold no object to choose from.")
        results = {
            "candidates": found.candidates,
            "scan": own.scan,
            "scan_id": own.scan.id,
            "sampling_seed": _SAMPLING_SEED,
        }
        return Room(own, found, self.model, self._batch(self.pipeline(results)), self._decouple)

    def _given_objects(self, own: OwnScan, boxes: Boxes) -> RoomObjects:
        if isinstance(boxes, str | OsPath):
            place, rows = str(boxes), read_boxes_of_scan(Path(boxes), own.name)
        else:
            place, rows = "the call", box_rows(_as_list(boxes), "boxes")
        rows, warnings = place_boxes(rows, own, place)
        if self.loaded.reads_labels and not all(row.label for row in rows):
            rows = _labelled(rows, _detected_objects(own, self._starter_detector))
            warnings.append(
                "Boxes without a label take that of the starter detector's nearest box."
            )
        candidates = proposed_objects(own.scan, rows)
        return RoomObjects(candidates, list(candidates.labels), f"boxes from {place}", warnings)

    def _decoupling_notes(self, by_checkpoint: bool) -> list[str]:
        trained, used = self.loaded.decoupled_by, self.decoupler and self.decoupler.llm.name
        if by_checkpoint and self.loaded.decoupler_note:
            return [self.loaded.decoupler_note]
        if trained and used not in trained:
            now = f"are decoupled by {used}" if used else "are read whole"
            return [
                f"The model learned from sentences decoupled by {', '.join(trained)}; these {now}."
            ]
        return []

    @torch.no_grad()
    def _decouple(self, query: str) -> Decoupled:
        """One query at a time, so that no answer depends on the other sentences; and each once."""
        if query not in self._decoupled and self.decoupler is not None:
            with open_sentence_cache(self.cache) as cache:
                try:
                    self._decoupled[query] = self.decoupler([query], self.classifier, cache)[query]
                except MissingDataError as error:
                    self.notes.append(f"Sentences are not decoupled. {error}")
                    self.decoupler = None
        if query in self._decoupled:
            return self._decoupled[query]
        target, anchors = self._mentions.target_and_anchors(
            query, self.classifier.classify([query])[0]
        )
        return Decoupled(target.label, [item.label for item in anchors], [])

    @cached_property
    def _mentions(self) -> MentionFinder:
        return MentionFinder(self.classifier.class_names.names)


def _detected_objects(own: OwnScan, detector: CaptionInferencer) -> RoomObjects:
    found = detector.detect_own(own)
    rows = [
        BoxRow(n, tuple(item.box.tolist()), item.label, score=item.score)
        for n, item in enumerate(found)
    ]
    captions = [item.caption for item in found]
    return RoomObjects(
        proposed_objects(own.scan, rows), captions, f"detections of {detector.loaded.name}"
    )


def _as_list(boxes: Any) -> Any:
    return boxes.tolist() if isinstance(boxes, np.ndarray | torch.Tensor) else list(boxes)


def _labelled(rows: list[BoxRow], detected: RoomObjects) -> list[BoxRow]:
    overlaps = iou_matrix([row.box for row in rows], detected.candidates.boxes)
    return [
        replace(
            row, label=detected.candidates.labels[overlap.argmax()] if overlap.any() else "others"
        )
        if not row.label
        else row
        for row, overlap in zip(rows, overlaps, strict=True)
    ]
