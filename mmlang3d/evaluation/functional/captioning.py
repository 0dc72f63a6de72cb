"""Dense caption scores at an IoU threshold, by Vote2Cap-DETR's protocol; see docs/scoring.md."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge

from mmlang3d.geometry.boxes import iou_matrix
from mmlang3d.io.annotations.descriptions import Descriptions
from mmlang3d.utils.log import logger

from .meteor import MeteorError, meteor_scores

IOU_THRESHOLDS = (0.25, 0.5)
METEOR_TIMEOUT = 600.0
_REFERENCE_TOKENS = 30

Sentences = Sequence[tuple[str, ...]]  # one object's references, each as its words


@dataclass(frozen=True, eq=False)
class CaptionedScan:
    """A scan's predicted boxes (P, 6) with captions, and its ground-truth boxes (G, 6) with ids."""

    boxes: np.ndarray
    captions: Sequence[str]
    gt_boxes: np.ndarray
    gt_ids: Sequence[int]
    descriptions: Descriptions
    gt_classes: Mapping[int, str] = field(default_factory=dict)  # by object id

    def matched_captions(self, threshold: float) -> dict[int, str | None]:
        """Each described object's caption, or None if it was missed.

        A box goes to the object it overlaps most, described or not. An object takes its best box.
        """
        matched: dict[int, str | None] = dict.fromkeys(self.descriptions)
        iou = iou_matrix(self.boxes, self.gt_boxes)
        if iou.size:
            best, owner = iou.max(axis=1), iou.argmax(axis=1)
            for box in np.argsort(-best, kind="stable")[::-1]:  # the best box writes last
                if best[box] > threshold and self.gt_ids[owner[box]] in matched:
                    matched[self.gt_ids[owner[box]]] = self.captions[box]
        return matched


def with_markers(caption: str) -> str:
    """One line between ``sos`` and ``eos``, whether or not it had them."""
    words = caption.replace("|||", " ").split()
    start, end = words[:1] == ["sos"], words[-1:] == ["eos"]
    return " ".join(["sos", *words[start : len(words) - end], "eos"])


def caption_scores(
    scans: Sequence[CaptionedScan],
    thresholds: Sequence[float] = IOU_THRESHOLDS,
    meteor: bool = True,
    meteor_timeout: float = METEOR_TIMEOUT,
) -> dict[str, float]:
    """Scores in percent, and ``matched`` as a count. If METEOR fails, a warning replaces it."""
    matched = {f"@{threshold}": _matched(scans, threshold) for threshold in thresholds}
    return sentence_scores(_sentences(scans), matched, meteor, meteor_timeout)


def sentence_scores(
    sentences: Sequence[Sentences],
    captions: Mapping[str, Sequence[str | None]],
    meteor: bool = True,
    meteor_timeout: float = METEOR_TIMEOUT,
) -> dict[str, float]:
    """The same for captions that are matched to their objects already.

    Args:
        sentences: each object's references.
        captions: by the suffix that their scores get, each object's caption, or None for a miss.
    """
    references = _references(sentences)
    scores: dict[str, float] = {}
    candidate_sets = []
    for suffix, matched in captions.items():
        candidates = _candidates(matched)
        bleu = Bleu(4).compute_score(references, candidates, verbose=0)[0][3]
        scores[f"CIDEr{suffix}"] = 100 * float(Cider().compute_score(references, candidates)[0])
        scores[f"BLEU-4{suffix}"] = 100 * float(bleu)
        scores[f"ROUGE-L{suffix}"] = 100 * float(Rouge().compute_score(references, candidates)[0])
        scores[f"matched{suffix}"] = sum(caption is not None for caption in matched)
        candidate_sets.append([sentence for (sentence,) in candidates.values()])
    if meteor:
        try:
            values = meteor_scores(list(references.values()), candidate_sets, meteor_timeout)
        except MeteorError as error:
            logger.warning("METEOR is left out: %s", error)
        else:
            scores |= {f"METEOR{s}": 100 * v for s, v in zip(captions, values, strict=True)}
    return scores


def object_ciders(scans: Sequence[CaptionedScan], threshold: float) -> list[float]:
    """Each described object's CIDEr in percent, scan by scan."""
    candidates = _candidates(_matched(scans, threshold))
    return (100 * Cider().compute_score(_references(_sentences(scans)), candidates)[1]).tolist()


def shuffled_cider(scans: Sequence[CaptionedScan], threshold: float, rounds: int) -> float:
    """A control: mean CIDEr once each scan's captions are dealt to its boxes at random."""
    references, rng, values = _references(_sentences(scans)), np.random.default_rng(0), []
    for _ in range(rounds):
        dealt = [
            replace(scan, captions=[scan.captions[i] for i in rng.permutation(len(scan.captions))])
            for scan in scans
        ]
        values.append(Cider().compute_score(references, _candidates(_matched(dealt, threshold)))[0])
    return 100 * float(np.mean(values))


def _sentences(scans: Sequence[CaptionedScan]) -> list[Sentences]:
    return [group for scan in scans for group in scan.descriptions.values()]


def _references(groups: Sequence[Sentences]) -> dict[int, list[str]]:
    if not groups:
        raise ValueError("No object has a reference sentence, so there is nothing to score.")
    return {
        index: [" ".join(["sos", *words[:_REFERENCE_TOKENS], "eos"]) for words in group]
        for index, group in enumerate(groups)
    }


def _matched(scans: Sequence[CaptionedScan], threshold: float) -> list[str | None]:
    return [caption for scan in scans for caption in scan.matched_captions(threshold).values()]


def _candidates(matched: Sequence[str | None]) -> dict[int, list[str]]:
    return {index: [with_markers(caption or "")] for index, caption in enumerate(matched)}
