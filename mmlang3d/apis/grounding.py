"""Find the objects that sentences mean in a user's scan."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from os import PathLike as OsPath
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmdet3d.registry import INFERENCERS
from mmengine import Config

from mmlang3d.inventory import EditableRoom
from mmlang3d.io.annotations.boxes import check_boxes_serve
from mmlang3d.io.sources import ScanSource
from mmlang3d.preparation.canonical_frame import log_preparation, prepare
from mmlang3d.utils.errors import UserError
from mmlang3d.utils.files import PathLike, file_digest

from .answering import Grounder, query_of
from .detector import Detector
from .fingerprints import given_options, loaded_fingerprint, model_fingerprint
from .inputs import OneScan, Scans, one_source
from .loading import decoupler_in
from .results import Results, Task
from .room import Boxes, with_given_boxes, with_labelled_objects, with_missing_labels


@INFERENCERS.register_module()
class GroundingInferencer:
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
        self.grounder = Grounder(model, weights, device, srd, classifier, cache)
        self.loaded, self.model, self._device = self.grounder.loaded, self.grounder.model, device
        self._decoupling = srd if isinstance(srd, bool) else repr(decoupler_in(srd))
        is_chosen = detector or detector_config
        self.detector = Detector(detector_config, detector, device) if is_chosen else None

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
        save: PathLike | None = None,
        workers: int | None = None,
        **reading: Any,
    ) -> dict[str, list[Any]]:
        """``predictions`` has each scan's result, and ``visualization`` its pictures.

        Args:
            inputs: a scan or saved room, a folder of them, an array of points, or a list of those.
            texts: one sentence, or several.
            out_dir: where to write the results; by default nowhere.
            boxes: the objects, in the scan's own frame: a JSON file, or a list like its content,
                or rows of centre, size and perhaps yaw.
            pictures: with ``out_dir``, draw them too.
            batch_size: how many sentences the model reads at once.
            return_datasamples: give a ``Det3DDataSample`` for each scan and sentence instead.
            save: where to keep the room too: a file, or for several scans a folder.
            workers: how many of several scans are worked on at once; by default one for each core.
            reading: ``up``, ``units``, ``align``, ``scale`` and ``columns``, as for
                ``read_own_scan``.
        """
        texts = [texts] if isinstance(texts, str) else list(texts)
        if not texts:
            raise UserError("Give at least one sentence.")
        for number, text in enumerate(texts, 1):
            query_of(text, number)
        self._check_one_source(boxes)
        columns = reading.pop("columns", None)

        def work(source: ScanSource, points: Any) -> tuple[EditableRoom, list[Any], list[str]]:
            room = self._room(source, points, boxes, reading)
            answers = room.answers(texts, batch_size)
            detector_notes = self.detector.loaded.notes if self.detector else []
            return room, answers, [*self.grounder.notes, *detector_notes]

        def settings() -> Any:
            return self._settings(boxes), texts, given_options(reading)

        results = Results(inputs, self.loaded, out_dir, pictures, save, boxes)
        check_boxes_serve(boxes, [source.path.stem for source in results.sources])
        task = Task(work, settings, columns, needs_first=self.grounder.decoupler is not None)
        return results.run(task, workers, return_datasamples)

    def room(
        self,
        scan: OneScan,
        boxes: Boxes | None = None,
        *,
        columns: str | None = None,
        **framing: Any,
    ) -> EditableRoom:
        """One scan, for many questions. A saved room keeps its objects, unless given ``boxes``."""
        self._check_one_source(boxes)
        source = one_source(scan)
        return self._room(source, source.read(columns), boxes, framing)

    def _room(
        self, source: ScanSource, points: Any, boxes: Boxes | None, framing: dict[str, Any]
    ) -> EditableRoom:
        room = prepare(points, source, **framing)
        log_preparation(room)
        if boxes is not None:
            room = with_given_boxes(room, boxes)
            if self.loaded.reads_labels and not all(item.label for item in room.instances):
                room = with_missing_labels(room, self._starter_detector.detect(room).instances)
        elif room.is_saved:
            return EditableRoom.of(room, self.grounder)
        elif room.scan.objects and not self.detector:
            room = with_labelled_objects(room)
        else:
            room = (self.detector or self._starter_detector).detect(room)
        if not room.instances:
            raise UserError(f"{room.path}: the {room.origin} hold no object to choose from.")
        return EditableRoom.of(room, self.grounder)

    def _settings(self, boxes: Boxes | None) -> Any:
        """What an answer depends on, beside its scan and sentence."""
        given: Any = boxes.tolist() if isinstance(boxes, np.ndarray | torch.Tensor) else boxes
        if isinstance(boxes, str | OsPath):
            given = (str(boxes), file_digest(Path(boxes)))
        classifier = self.grounder.classifier
        return (
            loaded_fingerprint(self.loaded),
            loaded_fingerprint((self.detector or self._starter_detector).loaded),
            classifier is self.model or model_fingerprint(classifier),
            (self.detector is None, self._decoupling, given),
        )

    def _check_one_source(self, boxes: Boxes | None) -> None:
        if boxes is not None and self.detector:
            raise UserError("Give either boxes or a detector, not both.")

    @cached_property
    def _starter_detector(self) -> Detector:
        return Detector(device=self._device)
