"""The grounding pipeline. Shapes: M candidates, P points each.

A sample with a ``sampling_seed`` is drawn from that seed and its own content alone. One that
is grouped by room keeps each sentence's keys apart, and a step finds them through ``queries_of``.
"""

from __future__ import annotations

import zlib
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmcv.transforms import BaseTransform
from mmdet3d.registry import TRANSFORMS
from mmdet3d.structures import Det3DDataSample
from mmengine.structures import InstanceData

from mmlang3d.datasets.candidates import Candidates, gt_objects, proposed_objects
from mmlang3d.geometry.boxes import iou_matrix
from mmlang3d.io.store import read_stored_scan
from mmlang3d.language.mentions import head_word
from mmlang3d.language.sides import with_sides_swapped
from mmlang3d.structures.scan import with_nyu40_labels

from .loading import MEAN_COLOR, Results


@TRANSFORMS.register_module()
class LoadCandidates(BaseTransform):
    """Add ``candidates``: the scan's objects, or the sample's ``proposals``.

    Also adds ``answers``, the candidate id of each anchor and then of the target, or -1. Where a
    sentence may mean none or several, ``match_ids`` has that of each object meant.

    Args:
        with_points: off for the label encoder.
        min_iou: a proposal stands for an object only if it overlaps it this much.
        scans_kept: how many recent scans each worker holds in memory.
    """

    def __init__(
        self, with_points: bool = True, min_iou: float = 0.25, scans_kept: int = 4
    ) -> None:
        self.with_points, self.min_iou, self.scans_kept = with_points, min_iou, max(1, scans_kept)
        self._recent: OrderedDict[str, Candidates] = OrderedDict()

    def transform(self, results: Results) -> Results:
        results["candidates"] = candidates = self._load(results)
        for query in queries_of(results):
            wanted = [(anchor.get("id"), anchor.get("box")) for anchor in query.get("anchors", ())]
            wanted.append((query["target_id"], query.get("target_box")))
            if "proposals" in results:
                query["answers"] = [self._best_proposal(candidates, box) for _, box in wanted]
            else:
                query["answers"] = [-1 if id_ is None else id_ for id_, _ in wanted]
            if "target_ids" in query:
                query["match_ids"] = query["target_ids"]
                if "proposals" in results:
                    query["match_ids"] = [
                        self._best_proposal(candidates, box) for box in query["target_boxes"]
                    ]
        return results

    def _load(self, results: Results) -> Candidates:
        path = results["scan_path"]
        if path not in self._recent:
            scan = read_stored_scan(Path(path), features=())
            if results.get("uses_nyu40_labels"):
                scan = replace(scan, objects=with_nyu40_labels(scan.objects))
            if "proposals" in results:
                self._recent[path] = proposed_objects(scan, results["proposals"], self.with_points)
            else:
                self._recent[path] = gt_objects(scan, self.with_points)
            if len(self._recent) > self.scans_kept:
                self._recent.popitem(last=False)
        self._recent.move_to_end(path)
        return self._recent[path]

    def _best_proposal(self, candidates: Candidates, box: list[float] | None) -> int:
        if box is None:
            return -1
        overlaps = iou_matrix(box, candidates.boxes)[0]
        return int(candidates.ids[overlaps.argmax()]) if overlaps.max() >= self.min_iou else -1


@TRANSFORMS.register_module()
class SelectContext(BaseTransform):
    """Keep at most ``max_objects`` candidates, shuffled; None keeps them all.

    The target, its anchors (in training only) and the objects with its label come first, then
    random others. A test keeps all objects, since that choice would give the answer away.
    Sentences that are grouped by room each get their own choice, and the room keeps the union.

    Args:
        max_objects: how many are kept.
        keep_named: before the random others, keep those whose label's last word is in the
            sentence. A small context then still holds what the sentence speaks of.
        in_tests: choose among ground-truth objects in a test too, as ReferIt3D's protocol does.
    """

    def __init__(
        self, max_objects: int | None = None, keep_named: bool = False, in_tests: bool = False
    ) -> None:
        if max_objects is not None and max_objects < 1:
            raise ValueError(f"max_objects must be positive, got {max_objects}")
        self.max_objects, self.keep_named = max_objects, keep_named
        self.in_tests = in_tests

    def transform(self, results: Results) -> Results:
        candidates, testing = results["candidates"], results.get("sampling_seed") is not None
        queries = queries_of(results)
        rng = sample_generator(results, queries[0]["sentences"][0])
        lots = rng.random(len(candidates))
        if testing and "proposals" in results:
            return results
        most = None if testing and not self.in_tests else self.max_objects
        wanted: list[int] = []
        for query in queries:
            rows = np.argsort(-self._priority(candidates, query, lots))
            kept = rows[:most]
            query["left_out"] = candidates.ids[rows[len(kept) :]]
            wanted += kept.tolist()
        results["candidates"] = candidates.take(rng.permutation(list(dict.fromkeys(wanted))))
        return results

    def _priority(self, candidates: Candidates, query: Results, lots: np.ndarray) -> np.ndarray:
        if self.keep_named:
            text = query["sentences"][0].lower()
            lots = (lots + [head_word(label) in text for label in candidates.labels]) / 2
        priority = lots + (candidates.labels == query["target_label"])
        for match_id in query.get("match_ids", ()):
            priority[candidates.ids == match_id] = 2
        for rank, answer in enumerate(query["answers"], 2):
            priority[candidates.ids == answer] = rank
        return priority


@TRANSFORMS.register_module()
class SampleObjectPoints(BaseTransform):
    """Add ``object_points`` (M, P, 6), drawn with replacement only from a smaller object.

    xyz is centred on the sample's mean and scaled into the unit ball. Colour is less ScanNet's
    mean, over ``color_scale``.

    Args:
        num_points: P.
        color_scale: what colour differences, from 0 to 255, are divided by.
        features: "color"; or, for scans without any, "metric", which is what the unit ball hides:
            a point's z and its level distance from the object's centre, in metres, and the
            logarithms of the object's radius, width, length and height. The result is then
            (M, P, 9). Not in the paper.
        stretch: in training, the standard deviation of each object's scale along each axis.
    """

    def __init__(
        self,
        num_points: int = 1024,
        color_scale: float = 256,
        features: str = "color",
        stretch: float = 0.0,
    ) -> None:
        if features not in ("color", "metric"):
            raise ValueError(f"features must be 'color' or 'metric', not {features!r}")
        self.num_points, self.color_scale, self.features = num_points, color_scale, features
        self.stretch = stretch

    def transform(self, results: Results) -> Results:
        candidates, testing = results["candidates"], results.get("sampling_seed") is not None
        if candidates.clouds is None:
            raise ValueError("SampleObjectPoints needs LoadCandidates(with_points=True)")
        shared, drawn = sample_generator(results), []
        for object_id, cloud in zip(candidates.ids, candidates.clouds, strict=True):
            rng = sample_generator(results, object_id) if testing else shared
            drawn.append(
                cloud[rng.choice(len(cloud), self.num_points, len(cloud) < self.num_points)]
            )
        points = np.stack(drawn)
        if self.stretch and not testing:
            points[..., :3] *= shared.normal(1, self.stretch, (len(points), 1, 3))
        xyz = points[..., :3] - points[..., :3].mean(1, keepdims=True)
        radii = np.linalg.norm(xyz, axis=2).max(1, keepdims=True).clip(1e-3)
        if self.features == "color":
            points[..., 3:] = (points[..., 3:] - MEAN_COLOR) / self.color_scale
        else:
            points = np.dstack([xyz, points[..., 2], _measures(xyz, radii)])
        points[..., :3] = xyz / radii[..., None]
        results["object_points"] = points
        return results


def _measures(xyz: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """(M, P, 5) from centred points (M, P, 3). No rotation about z changes them.

    Width and length are the points' standard deviations along their level principal axes.
    """
    level = xyz[..., :2]
    across = np.linalg.eigvalsh(level.transpose(0, 2, 1) @ level / xyz.shape[1])
    spreads = np.sqrt(np.c_[across, xyz[..., 2].var(1)].clip(1e-5))
    sizes = np.log(np.c_[radii, spreads])[:, None].repeat(xyz.shape[1], axis=1)
    return np.dstack([np.linalg.norm(level, axis=2), sizes])


@TRANSFORMS.register_module()
class RandomQuarterTurn(BaseTransform):
    """Rotate boxes and points about z by a random multiple of 90 degrees."""

    def transform(self, results: Results) -> Results:
        matrix = np.linalg.matrix_power(np.array([[0, 1], [-1, 0]], "f4"), np.random.randint(4))
        boxes = results["candidates"].boxes.copy()
        boxes[:, :2], boxes[:, 3:5] = boxes[:, :2] @ matrix, boxes[:, 3:5] @ np.abs(matrix)
        results["candidates"] = replace(results["candidates"], boxes=boxes)
        if "object_points" in results:
            results["object_points"][..., :2] = results["object_points"][..., :2] @ matrix
        if "points" in results:
            scan = results["points"].tensor
            scan[:, :2] = scan[:, :2] @ torch.from_numpy(matrix)
            if normal := results["points"].attribute_dims.get("normal"):
                scan[:, normal[:2]] = scan[:, normal[:2]] @ torch.from_numpy(matrix)
        return results


@TRANSFORMS.register_module()
class RandomMirror(BaseTransform):
    """Half the time, flip the room and swap "left" with "right" in its English sentences."""

    def transform(self, results: Results) -> Results:
        if np.random.rand() < 0.5:
            return results
        boxes = results["candidates"].boxes.copy()
        boxes[:, 0] *= -1
        results["candidates"] = replace(results["candidates"], boxes=boxes)
        if "object_points" in results:
            results["object_points"][..., 0] *= -1
        if "points" in results:
            normal = results["points"].attribute_dims.get("normal", [])
            results["points"].tensor[:, [0, *normal[:1]]] *= -1
        for query in queries_of(results):
            query["sentences"] = [with_sides_swapped(text) for text in query["sentences"]]
        return results


@TRANSFORMS.register_module()
class DisturbCandidates(BaseTransform):
    """Make the candidates less reliable, as a detector's are in rooms unlike those it knows.

    Args:
        mistaken_for: for each label, the labels that it may be given instead.
        label_rate: the probability of that, for each candidate.
        box_noise: the standard deviation of a box's shift and growth, as a share of its size.
        color_noise: that of each colour channel, from 0 to 255.
        score_noise: that of the scores.
        certain: the probability that all scores are set to 1, as for a user's own boxes.
    """

    def __init__(
        self,
        mistaken_for: Mapping[str, Sequence[str]] | None = None,
        label_rate: float = 0.1,
        box_noise: float = 0.04,
        color_noise: float = 8.0,
        score_noise: float = 0.05,
        certain: float = 0.05,
    ) -> None:
        self.mistaken_for, self.label_rate = dict(mistaken_for or {}), label_rate
        self.box_noise, self.color_noise = box_noise, color_noise
        self.score_noise, self.certain = score_noise, certain

    def transform(self, results: Results) -> Results:
        candidates, rng = results["candidates"], sample_generator(results)
        count, labels = len(candidates), candidates.labels.copy()
        for row in np.flatnonzero(rng.random(count) < self.label_rate):
            options = self.mistaken_for.get(labels[row], [labels[row]])
            labels[row] = options[rng.integers(len(options))]
        shifts = np.tile(candidates.boxes[:, 3:], 2) * rng.normal(0, self.box_noise, (count, 6))
        colors = candidates.colors * rng.normal(1, 0.1) + rng.normal(
            0, self.color_noise, (count, 3)
        )
        scores = None
        if candidates.scores is not None and rng.random() >= self.certain:
            scores = candidates.scores * rng.uniform(0.75, 1) + rng.normal(
                0, self.score_noise, count
            )
        results["candidates"] = replace(
            candidates,
            labels=labels,
            boxes=(candidates.boxes + shifts).astype(np.float32),
            colors=colors.astype(np.float32),
            scores=None if scores is None else scores.clip(0, 1).astype(np.float32),
        )
        return results


@TRANSFORMS.register_module()
class PackGroundingInputs(BaseTransform):
    """Pack ``object_points`` and ``points`` as ``inputs``, if there are any, and a Det3DDataSample.

    Its ``candidates`` has ``boxes`` (M, 6), ``colors`` (M, 3), ``object_ids``, ``labels`` and
    ``scores``; and ``is_match``, which is 1, 0, or -1 where that is unknown. Its metainfo has
    ``sentences``, the query first. ``answer_rows`` and ``answer_labels`` give each anchor's row and
    class, and then the target's; a row is -1 where no candidate fits. ``match_count`` is how many
    candidates the sentence means, or -1. Where they are known, the candidates also have
    ``label_probs``, ``headings`` and ``floors``, and the sample has the room's ``scan_points``.

    Of a group, it packs the room once, as if with the first sentence. That sample's ``queries``
    are those of all the sentences, and the ``room_rows`` of each say which candidates it has.
    """

    _META_KEYS = (
        *("scan_id", "scan_path", "sample_idx", "sentences", "ann_id", "groups"),
        *("target_id", "target_label", "target_box", "target_ids", "target_boxes"),
    )

    def transform(self, results: Results) -> Results:
        sample = self._sample(results | queries_of(results)[0])
        if "queries" in results:
            sample.queries = [self._in_context(results | query) for query in results["queries"]]
        if "object_superpoints" in results:
            sample.object_superpoints = results["object_superpoints"]
        inputs = {}
        if "object_points" in results:
            inputs["object_points"] = torch.from_numpy(results["object_points"])
        if "points" in results:
            inputs["points"] = results["points"].tensor
        return {"inputs": inputs, "data_samples": sample}

    def _in_context(self, results: Results) -> Det3DDataSample:
        room = results["candidates"]
        rows = np.flatnonzero(~np.isin(room.ids, results.get("left_out", ())))
        sample = self._sample(results | {"candidates": room.take(rows)})
        sample.room_rows = rows
        return sample

    def _sample(self, results: Results) -> Det3DDataSample:
        meta = {key: results[key] for key in self._META_KEYS if key in results}
        sample = Det3DDataSample()
        if "candidates" in results:
            candidates = results["candidates"]
            rows = {object_id: row for row, object_id in enumerate(candidates.ids.tolist())}
            anchors = [anchor["label"] for anchor in results.get("anchors", ())]
            meta |= {
                "answer_rows": [rows.get(answer, -1) for answer in results.get("answers", ())],
                "answer_labels": [*anchors, results.get("target_label", "")],
                "has_gt_objects": "proposals" not in results,
            }
            sample.candidates = InstanceData(
                boxes=torch.from_numpy(candidates.boxes),
                colors=torch.from_numpy((candidates.colors - MEAN_COLOR) / 256),
                object_ids=torch.from_numpy(candidates.ids),
                ids_on_host=candidates.ids.tolist(),
                labels=candidates.labels,
                scores=torch.ones(len(candidates))
                if candidates.scores is None
                else torch.from_numpy(candidates.scores),
            )
            if candidates.label_probs is not None:
                sample.candidates.label_probs = candidates.label_probs
            for name in ("headings", "floors"):
                if (values := getattr(candidates, name)) is not None:
                    sample.candidates.set_field(torch.as_tensor(values, dtype=torch.float32), name)
            if "scan" in results:
                sample.scan_points = results["scan"].points
            if "answers" in results:
                is_match, meta["match_count"] = _matches(results)
                sample.candidates.is_match = torch.from_numpy(is_match)
        sample.set_metainfo(meta)
        return sample


def _matches(results: Results) -> tuple[np.ndarray, int]:
    candidates, wanted = results["candidates"], results.get("match_ids", results["answers"][-1:])
    is_match = np.isin(candidates.ids, wanted).astype(np.int64)
    count = int(is_match.sum())
    if "proposals" in results and wanted and (count == 0 or len(wanted) > 1):
        # A proposal of the right class that stands for no GT object is no fault of the reader.
        is_like = (candidates.labels == results.get("target_label")) & (is_match == 0)
        if count == 0 or results.get("means_whole_class"):
            is_match[is_like] = -1
        count = -1 if count < min(2, len(wanted)) and is_like.any() else count
    return is_match, count


def queries_of(results: Results) -> list[Results]:
    """The dictionaries that hold each sentence's keys, such as ``sentences`` and ``answers``."""
    return results.get("queries", [results])


def sample_generator(results: Results, subject: Any = "") -> np.random.Generator:
    """Random in training. In testing it depends on the seed, the scan and ``subject`` alone."""
    if (seed := results.get("sampling_seed")) is None:
        return np.random.default_rng(np.random.randint(2**31))
    return np.random.default_rng([seed, zlib.crc32(f"{results['scan_id']} {subject}".encode())])
