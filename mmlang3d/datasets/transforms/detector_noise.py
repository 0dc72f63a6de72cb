"""Labelled boxes as a classifier or a detector would give them. Shapes: M candidates."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from mmcv.transforms import BaseTransform
from mmdet3d.registry import TRANSFORMS

from mmlang3d.datasets.candidates import Candidates
from mmlang3d.io.annotations.boxes import read_labels_by_scan
from mmlang3d.structures.cloud import GRAY
from mmlang3d.utils.errors import DataError

from .grounding import queries_of, sample_generator
from .loading import Results

_FIRST_SPARE_ID = 2**24  # above any object's


@TRANSFORMS.register_module()
class LoadPredictedLabels(BaseTransform):
    """Give the ground-truth objects the labels that a classifier predicted.

    Args:
        file: JSON, from scan id to object id to label.
        rate: the probability that an object takes its predicted label, and does not keep its own.
        score: what each object's score becomes, which tells a model that its label is a guess.
    """

    def __init__(self, file: str, rate: float = 1.0, score: float = 0.6) -> None:
        self.file, self.rate, self.score = file, rate, score
        self.labels = read_labels_by_scan(Path(file))

    def transform(self, results: Results) -> Results:
        candidates, scan_id = results["candidates"], results["scan_id"]
        if scan_id not in self.labels:
            raise DataError(f"{self.file} has no labels for {scan_id}")
        known = self.labels[scan_id]
        predicted = np.array([known.get(id_, "") for id_ in candidates.ids.tolist()], object)
        is_taken = sample_generator(results, "labels").random(len(candidates)) < self.rate
        results["candidates"] = replace(
            candidates,
            labels=np.where(is_taken, predicted, candidates.labels),
            scores=np.full(len(candidates), self.score, np.float32),
        )
        return results


@TRANSFORMS.register_module()
class ImitateDetector(BaseTransform):
    """Add detector noise: boxes become inexact, colourless and scored, with misses and spares.

    A spare box is a poor copy of an object's, with a lower score and often a neighbour's label. The
    target is never missed, since such a sentence would teach nothing.

    Args:
        never_found: the labels that the detector does not know.
        miss_rate: the probability that another object is missed.
        spare_rate: how many spare boxes there are for each object found, at most.
        box_noise: the standard deviation of a box's shift and growth, as a share of its size.
        spare_noise: that of a spare box.
    """

    def __init__(
        self,
        never_found: Sequence[str] = ("wall", "floor"),
        miss_rate: float = 0.1,
        spare_rate: float = 0.8,
        box_noise: float = 0.06,
        spare_noise: float = 0.3,
    ) -> None:
        self.never_found, self.miss_rate = set(never_found), miss_rate
        self.spare_rate, self.box_noise, self.spare_noise = spare_rate, box_noise, spare_noise

    def transform(self, results: Results) -> Results:
        gt, rng = results["candidates"], sample_generator(results, "detector")
        is_found = np.array([label not in self.never_found for label in gt.labels])
        is_found &= rng.random(len(gt)) >= self.miss_rate
        targets = [query["answers"][-1] for query in queries_of(results)]
        found = np.flatnonzero(is_found | np.isin(gt.ids, targets))
        spare = rng.choice(found, int(rng.uniform(0, self.spare_rate) * len(found)))
        rows = np.concatenate([found, spare])
        is_spare = np.arange(len(rows)) >= len(found)

        boxes = gt.boxes[rows]
        noise = np.where(is_spare, self.spare_noise, self.box_noise)[:, None]
        boxes[:, :3] += boxes[:, 3:] * noise * rng.normal(size=(len(rows), 3))
        boxes[:, 3:] *= np.exp(1.5 * noise * rng.normal(size=(len(rows), 3)))
        is_mislabelled = is_spare & (rng.random(len(rows)) < 0.4)
        labels = gt.labels[np.where(is_mislabelled, rng.choice(found, len(rows)), rows)]
        scores = np.where(is_spare, rng.beta(1.5, 3, len(rows)), rng.beta(3, 0.7, len(rows)))
        results["candidates"] = Candidates(
            np.where(is_spare, _FIRST_SPARE_ID + np.arange(len(rows)), gt.ids[rows]),
            boxes,
            labels,
            np.full((len(rows), 3), GRAY, np.float32),
            None,
            scores.astype(np.float32),
        )
        return results
