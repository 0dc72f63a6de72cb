"""The grounding pipeline. Shapes: M candidates, P points each.

A sample with a ``sampling_seed`` is drawn from that seed and its own content alone.
"""

from __future__ import annotations

import zlib
from collections import OrderedDict
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmcv.transforms import BaseTransform
from mmdet3d.registry import TRANSFORMS
from mmdet3d.structures import Det3DDataSample
from mmengine.structures import InstanceData

from mmlang3d.datasets.candidates import Candidates, proposed_objects, true_objects
from mmlang3d.io.store import read_stored_scan
from mmlang3d.ops import box_iou

from .loading import MEAN_COLOR, Results


@TRANSFORMS.register_module()
class LoadCandidates(BaseTransform):
    """Add ``candidates``: the scan's objects, or the sample's ``proposals``.

    Also adds ``answers``, the candidate id of each anchor and then of the target, or -1.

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
        wanted = [(anchor.get("id"), anchor.get("box")) for anchor in results.get("anchors", ())]
        wanted.append((results["target_id"], results.get("target_box")))
        if "proposals" in results:
            results["answers"] = [self._best_proposal(candidates, box) for _, box in wanted]
        else:
            results["answers"] = [-1 if id_ is None else id_ for id_, _ in wanted]
        return results

    def _load(self, results: Results) -> Candidates:
        path = results["scan_path"]
        if path not in self._recent:
            scan = read_stored_scan(Path(path))
            if "proposals" in results:
                self._recent[path] = proposed_objects(scan, results["proposals"], self.with_points)
            else:
                self._recent[path] = true_objects(scan, self.with_points)
            if len(self._recent) > self.scans_kept:
                self._recent.popitem(last=False)
        self._recent.move_to_end(path)
        return self._recent[path]

    def _best_proposal(self, candidates: Candidates, box: list[float] | None) -> int:
        if box is None:
            return -1
        iou, row = box_iou(torch.from_numpy(candidates.boxes), torch.tensor(box)).max(0)
        return int(candidates.ids[row]) if iou >= self.min_iou else -1


@TRANSFORMS.register_module()
class SelectContext(BaseTransform):
    """Keep at most ``max_objects`` candidates, shuffled; None keeps them all.

    The target, its anchors (in training only) and the objects with its label come first, then
    random others. Proposals are tested whole, since keeping the best one would give it away.
    """

    def __init__(self, max_objects: int | None = None) -> None:
        if max_objects is not None and max_objects < 1:
            raise ValueError(f"max_objects must be positive, got {max_objects}")
        self.max_objects = max_objects

    def transform(self, results: Results) -> Results:
        candidates, testing = results["candidates"], results.get("sampling_seed") is not None
        rng = _generator(results, results["sentences"][0])
        priority = rng.random(len(candidates))
        if "proposals" not in results:
            priority += candidates.labels == results["target_label"]
        elif testing:
            return results
        for rank, answer in enumerate(results["answers"], 2):
            priority[candidates.ids == answer] = rank
        kept = np.argsort(-priority)[: self.max_objects]
        results["candidates"] = candidates.take(rng.permutation(kept))
        return results


@TRANSFORMS.register_module()
class SampleObjectPoints(BaseTransform):
    """Add ``object_points`` (M, P, 6), drawn with replacement only from a smaller object.

    xyz is centred on the sample's mean and scaled into the unit ball. Colour is less ScanNet's
    mean, over ``color_scale``.
    """

    def __init__(self, num_points: int = 1024, color_scale: float = 256) -> None:
        self.num_points, self.color_scale = num_points, color_scale

    def transform(self, results: Results) -> Results:
        candidates, testing = results["candidates"], results.get("sampling_seed") is not None
        if candidates.clouds is None:
            raise ValueError("SampleObjectPoints needs LoadCandidates(with_points=True)")
        shared, drawn = _generator(results), []
        for object_id, cloud in zip(candidates.ids, candidates.clouds, strict=True):
            rng = _generator(results, object_id) if testing else shared
            drawn.append(
                cloud[rng.choice(len(cloud), self.num_points, len(cloud) < self.num_points)]
            )
        points = np.stack(drawn)
        xyz = points[..., :3] - points[..., :3].mean(1, keepdims=True)
        radii = np.linalg.norm(xyz, axis=2, keepdims=True).max(1, keepdims=True)
        points[..., :3] = xyz / np.maximum(radii, 1e-3)
        points[..., 3:] = (points[..., 3:] - MEAN_COLOR) / self.color_scale
        results["object_points"] = points
        return results


@TRANSFORMS.register_module()
class RandomQuarterTurn(BaseTransform):
    """Turn boxes and points about z by a random multiple of 90 degrees."""

    def transform(self, results: Results) -> Results:
        matrix = np.linalg.matrix_power(np.array([[0, 1], [-1, 0]], "f4"), np.random.randint(4))
        boxes = results["candidates"].boxes.copy()
        boxes[:, :2], boxes[:, 3:5] = boxes[:, :2] @ matrix, boxes[:, 3:5] @ np.abs(matrix)
        results["candidates"] = replace(results["candidates"], boxes=boxes)
        if "object_points" in results:
            results["object_points"][..., :2] = results["object_points"][..., :2] @ matrix
        return results


@TRANSFORMS.register_module()
class PackGroundingInputs(BaseTransform):
    """Pack ``inputs["object_points"]``, if there are any, and a Det3DDataSample.

    Its ``candidates`` has ``boxes`` (M, 6), ``colors`` (M, 3), ``object_ids`` and ``labels``. Its
    metainfo has ``sentences``, the query first. ``answer_rows`` and ``answer_labels`` give each
    anchor's row and class, and then the target's; a row is -1 where no candidate fits.
    """

    _META_KEYS = (
        *("scan_id", "scan_path", "sample_idx", "sentences", "ann_id", "groups"),
        *("target_id", "target_label", "target_box"),
    )

    def transform(self, results: Results) -> Results:
        meta = {key: results[key] for key in self._META_KEYS if key in results}
        sample = Det3DDataSample()
        if "candidates" in results:
            candidates = results["candidates"]
            rows = {object_id: row for row, object_id in enumerate(candidates.ids.tolist())}
            anchors = [anchor["label"] for anchor in results.get("anchors", ())]
            meta |= {
                "answer_rows": [rows.get(answer, -1) for answer in results.get("answers", ())],
                "answer_labels": [*anchors, results.get("target_label", "")],
                "has_true_objects": "proposals" not in results,
            }
            sample.candidates = InstanceData(
                boxes=torch.from_numpy(candidates.boxes),
                colors=torch.from_numpy((candidates.colors - MEAN_COLOR) / 256),
                object_ids=torch.from_numpy(candidates.ids),
                labels=candidates.labels,
            )
        sample.set_metainfo(meta)
        inputs = {}
        if "object_points" in results:
            inputs["object_points"] = torch.from_numpy(results["object_points"])
        return {"inputs": inputs, "data_samples": sample}


def _generator(results: Results, subject: Any = "") -> np.random.Generator:
    if (seed := results.get("sampling_seed")) is None:
        return np.random.default_rng(np.random.randint(2**31))
    return np.random.default_rng([seed, zlib.crc32(f"{results['scan_id']} {subject}".encode())])
