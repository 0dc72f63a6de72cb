"""The grounding pipeline's step for the superpoint backbone."""

from __future__ import annotations

import hashlib
from collections import OrderedDict
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from mmcv.transforms import BaseTransform
from mmdet3d.registry import TRANSFORMS

from mmlang3d.datasets.candidates import Candidates
from mmlang3d.geometry.boxes import points_in_box
from mmlang3d.geometry.floor import floor_height
from mmlang3d.io.store import read_stored_scan
from mmlang3d.language.sides import with_sides_swapped
from mmlang3d.ops import build_superpoints
from mmlang3d.structures import Scan
from mmlang3d.structures.object_superpoints import ObjectSuperpoints

from .grounding import queries_of
from .loading import Results

_FLIP = np.array([-1, 1, 1, 1, 1, 1], np.float32)  # of a box


@TRANSFORMS.register_module()
class LoadObjectSuperpoints(BaseTransform):
    """Add ``object_superpoints`` for ``SuperpointObjectEncoder``. It follows ``LoadCandidates``.

    A ground-truth object has its own points, and any other candidate those in its box.

    Args:
        flip: the probability that the scan is flipped first, and "left" swapped with "right".
        scans_kept: how many each worker holds in memory, at about 1.5 MB each. A flipped scan
            counts as another.
    """

    def __init__(self, flip: float = 0.0, scans_kept: int = 4) -> None:
        self.flip, self.scans_kept = flip, max(1, scans_kept)
        self._recent: OrderedDict[tuple[str, bool], ObjectSuperpoints] = OrderedDict()

    def transform(self, results: Results) -> Results:
        if is_flipped := bool(self.flip and np.random.rand() < self.flip):
            boxes = results["candidates"].boxes * _FLIP
            results["candidates"] = replace(results["candidates"], boxes=boxes)
            for query in queries_of(results):
                query["sentences"] = [with_sides_swapped(text) for text in query["sentences"]]
        results["object_superpoints"] = self._load(results, is_flipped)
        return results

    def _load(self, results: Results, is_flipped: bool) -> ObjectSuperpoints:
        candidates = results["candidates"]
        if "scan_path" not in results:
            return _built(results["scan"], candidates, is_flipped, candidates.scores is None)
        key = (results["scan_path"], is_flipped)
        if key not in self._recent:
            scan = read_stored_scan(Path(results["scan_path"]))
            self._recent[key] = _built(scan, candidates, is_flipped, "proposals" not in results)
            if len(self._recent) > self.scans_kept:
                self._recent.popitem(last=False)
        self._recent.move_to_end(key)
        return self._recent[key]


def _built(scan: Scan, candidates: Candidates, is_flipped: bool, by_id: bool) -> ObjectSuperpoints:
    xyz = scan.points * _FLIP[:3] if is_flipped else scan.points
    points = (torch.from_numpy(xyz), torch.from_numpy(scan.colors.astype(np.float32)))
    superpoints, labels = build_superpoints(*points, floor=floor_height(xyz[:, 2]))
    owners, count = labels.numpy(), len(superpoints.sizes)
    members = (
        scan.object_ids == object_id if by_id else points_in_box(xyz, box)
        for object_id, box in zip(candidates.ids, candidates.boxes, strict=True)
    )
    counts = [np.bincount(owners[rows], minlength=count) for rows in members]
    shares = (np.reshape(counts, (-1, count)) / np.bincount(owners)).astype(np.float32)
    fields = {name: value.numpy() for name, value in superpoints._asdict().items()}
    parts = (fields["centers"], fields["colors"], candidates.ids, candidates.boxes, shares)
    key = hashlib.sha256(b"".join(part.tobytes() for part in parts)).hexdigest()
    return ObjectSuperpoints(
        key, fields, candidates.ids, candidates.boxes, candidates.labels, shares
    )
