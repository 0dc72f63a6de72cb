"""Find the objects that sentences mean in a user's scan."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmdet3d.registry import INFERENCERS
from mmdet3d.structures import Det3DDataSample
from mmengine import Config
from mmengine.dataset import Compose

from mmlang3d.datasets.candidates import Candidates, proposed_objects, true_objects
from mmlang3d.io.boxes import BoxRow, read_boxes_of_scan
from mmlang3d.io.own_scan import OwnScan
from mmlang3d.language.mentions import MentionFinder, words_of
from mmlang3d.language.sentence_cache import Decoupled, open_sentence_cache
from mmlang3d.structures import box_corners
from mmlang3d.structures.reference import plain_sentence
from mmlang3d.utils.errors import MissingDataError, UserError
from mmlang3d.utils.files import PathLike
from mmlang3d.utils.limits import check_sentence
from mmlang3d.visualization import DrawnBox

from .captioning import CaptionInferencer
from .inferencer import GENERATED_NOTE, Panels, Result, ScanInferencer, Scans, truth_panel
from .loading import build_decoupler, decoupler_in, load_classifier

_DATASET_STEPS = ("LoadCandidates", "SelectContext")  # here all the objects are at hand
_SAMPLING_SEED = 2020


@INFERENCERS.register_module()
class GroundingInferencer(ScanInferencer):
    """``GroundingInferencer(weights="model.pth")(scan, "the chair by the door")``.

    Args:
        model: a config or its path; needed only for a model with parts that are not ours.
        weights: a checkpoint of ViewSRD.
        detector: a checkpoint of CAC, whose boxes become the objects.
        srd: True decouples as the checkpoint says, False not at all; or the path of a config.
        classifier: a target classifier's checkpoint; by default the model itself serves.
        cache: a sentence cache, to keep the LLM's replies in.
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
    ) -> None:
        super().__init__(model, weights, device)
        if not hasattr(self.model, "encode_scenes"):
            raise UserError(f"{self.loaded.path} is not a checkpoint of a grounding model.")
        self.pipeline = Compose(
            [s for s in self.loaded.pipeline if s["type"] not in _DATASET_STEPS]
        )
        self.detector = CaptionInferencer(None, detector, device) if detector else None
        if self.detector and self.detector.notes and not self.notes:
            self.notes.append(GENERATED_NOTE.replace("This checkpoint", "The detector"))
        settings = (srd and self.loaded.decoupler) if isinstance(srd, bool) else decoupler_in(srd)
        self.decoupler = build_decoupler(settings) if settings else None
        self.classifier = load_classifier(classifier, device) if classifier else self.model
        self.cache = Path(cache) if cache else None

    def __call__(
        self,
        inputs: Scans,
        texts: str | Sequence[str],
        out_dir: PathLike | None = None,
        boxes: PathLike | None = None,
        pictures: bool = True,
        **reading: Any,
    ) -> dict[str, list[Any]]:
        """``predictions`` has each scan's ``result.json``, and ``visualization`` its pictures.

        Args:
            inputs: a scan, a folder of scans, or a list of them.
            boxes: a JSON file of objects, in the scan's own frame.
            reading: ``up``, ``units`` and ``align``, as for ``read_own_scan``.
        """
        texts = [texts] if isinstance(texts, str) else list(texts)
        if not texts:
            raise UserError("Give at least one sentence.")
        if boxes and self.detector:
            raise UserError("Give either boxes or a detector, not both.")
        queries = [_query(text, number) for number, text in enumerate(texts, 1)]
        decoupled: dict[str, Decoupled] = {}

        @torch.no_grad()
        def predict(own: OwnScan) -> tuple[Result, Panels]:
            candidates, source, captions = self._candidates(own, boxes)
            packed = {"candidates": candidates, "scan_id": own.scan.id}
            batch = self._batch(self.pipeline({**packed, "sampling_seed": _SAMPLING_SEED}))
            samples = batch["data_samples"]
            scenes = self.model.encode_scenes(
                self.model.object_features(batch["inputs"], samples), samples
            )
            answers, drawn = [], []
            for text, query in zip(texts, queries, strict=True):
                if query not in decoupled:
                    decoupled[query] = self._decouple(query)
                samples[0].set_metainfo({"sentences": [query, *decoupled[query].rewrites]})
                sample = self.model.answer(scenes, samples)[0]
                answer, shown = _answer(own, candidates, captions, sample, text, decoupled[query])
                answers.append(answer)
                drawn += shown
            if not own.scan.objects or source != "labels":
                drawn += [
                    DrawnBox(b, c, listed=False)
                    for b, c in zip(candidates.boxes, captions, strict=True)
                ]
            result = {"candidates": source, **answers[0], "queries": answers}
            return result, {"Prediction": drawn, **truth_panel(own)}

        return self._run(inputs, predict, out_dir, pictures, reading)

    def _candidates(
        self, own: OwnScan, boxes: PathLike | None
    ) -> tuple[Candidates, str, list[str]]:
        """The objects, where they come from, and a caption for each."""
        captions = None
        if boxes:
            rows = [_in_model_frame(row, own) for row in read_boxes_of_scan(Path(boxes), own.name)]
            found, source = proposed_objects(own.scan, rows), f"boxes from {boxes}"
        elif self.detector:
            detections = self.detector.detect(own.scan)
            rows = [BoxRow(n, tuple(d.box.tolist()), d.label) for n, d in enumerate(detections)]
            found = proposed_objects(own.scan, rows)
            source = f"detections of {self.detector.loaded.path}"
            captions = [item.caption for item in detections]
        elif own.scan.objects:
            found, source = true_objects(own.scan), "labels"
        else:
            raise UserError(
                f"{own.path} has no labelled objects to choose from. Give a CAC checkpoint as "
                "--detector, or a file of boxes as --boxes."
            )
        if not len(found):
            raise UserError(f"{own.path}: the {source} hold no object to choose from.")
        return found, source, captions or list(found.labels)

    def _decouple(self, query: str) -> Decoupled:
        """One query at a time, so that no answer depends on the other sentences."""
        if self.decoupler is not None:
            with open_sentence_cache(self.cache) as cache:
                try:
                    return self.decoupler([query], self.classifier, cache)[query]
                except MissingDataError as error:
                    self.notes.append(f"Sentences are not decoupled. {error}")
                    self.decoupler = None
        finder, label = (
            MentionFinder(self.classifier.class_names.names),
            self.classifier.classify([query])[0],
        )
        target, anchors = finder.target_and_anchors(query, label)
        return Decoupled(target.label, [item.label for item in anchors], [])


def _query(text: str, number: int) -> str:
    check_sentence(text, f"Sentence {number}")
    if not words_of(text):
        raise UserError(f"Sentence {number} has no words.")
    return plain_sentence(text)


def _in_model_frame(row: BoxRow, own: OwnScan) -> BoxRow:
    corners = np.array(row.corners) if row.corners else box_corners(np.array(row.box))
    return replace(row, box=tuple(own.frame.enclose(corners).tolist()))


def _answer(
    own: OwnScan,
    candidates: Candidates,
    captions: list[str],
    sample: Det3DDataSample,
    text: str,
    decoupled: Decoupled,
) -> tuple[Result, list[DrawnBox]]:
    predicted = sample.pred_instances_3d
    row_of = {object_id: row for row, object_id in enumerate(candidates.ids.tolist())}
    rows = [row_of[object_id] for object_id in predicted.object_ids.tolist()]

    def described(row: int, score: float) -> Result:
        names = {
            "id": int(candidates.ids[row]),
            "label": candidates.labels[row],
            "caption": captions[row],
        }
        return own.frame.describe_box(candidates.boxes[row]) | {"score": score} | names

    objects = list(map(described, rows, predicted.scores_3d.tolist()))
    drawn, anchors = [DrawnBox(candidates.boxes[rows[0]], text, objects[0]["score"])], []
    # The head has a fixed number of anchor rows, in the order of the text.
    for name, scores in zip(decoupled.anchors, predicted.anchor_scores.T, strict=False):
        row, score = rows[int(scores.argmax())], float(scores.max())
        anchors.append(described(row, score) | {"mention": name})
        drawn.append(DrawnBox(candidates.boxes[row], f"anchor: {name}", score))
    answer = {"sentence": text, "target_class": decoupled.target, "decoupled": decoupled.rewrites}
    return {**answer, "anchors": anchors, "objects": objects}, drawn
