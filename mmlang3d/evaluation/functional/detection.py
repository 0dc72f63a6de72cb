"""mAP and AR for axis-aligned boxes. Shapes: P predicted and G ground-truth boxes of one scan."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class DetectedScan:
    """``iou`` is (P, G) and ``gt_labels`` (G,). A box enters each class with a score not NaN."""

    iou: np.ndarray
    scores: np.ndarray
    gt_labels: np.ndarray


def class_scores(scans: Sequence[DetectedScan], threshold: float) -> dict[int, tuple[float, float]]:
    """Class index to (AP, recall) in percent, for each class that has a ground-truth box."""
    labels = np.concatenate([np.zeros(0, dtype=int), *(scan.gt_labels for scan in scans)])
    results = {}
    for label in np.unique(labels).tolist():
        scores = np.concatenate([scan.scores[:, label] for scan in scans])
        hits = np.concatenate([_hits(scan, label, threshold) for scan in scans])
        hits = hits[np.argsort(-scores, kind="stable")][: np.count_nonzero(~np.isnan(scores))]
        precision = np.cumsum(hits) / np.arange(1, len(hits) + 1)
        envelope = np.maximum.accumulate(precision[::-1])[::-1]
        share = 100 / np.count_nonzero(labels == label)
        results[label] = (float(envelope[hits].sum() * share), float(hits.sum() * share))
    return results


def _hits(scan: DetectedScan, label: int, threshold: float) -> np.ndarray:
    """(P,): True where a box is the best-scored one to claim the GT box that it overlaps most."""
    iou = scan.iou[:, scan.gt_labels == label]
    hits = np.zeros(len(iou), dtype=bool)
    if iou.size:
        order = np.argsort(-scan.scores[:, label], kind="stable")
        close = order[iou.max(axis=1)[order] > threshold]
        hits[close[np.unique(iou[close].argmax(axis=1), return_index=True)[1]]] = True
    return hits
