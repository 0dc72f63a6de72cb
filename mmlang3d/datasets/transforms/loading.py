"""The two ends of a pipeline. Between them, results use MMDetection3D's keys and types."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmcv.transforms import BaseTransform
from mmdet3d.registry import TRANSFORMS
from mmdet3d.structures import DepthInstance3DBoxes, DepthPoints, Det3DDataSample, PointData
from mmengine.structures import InstanceData

from mmlang3d.compat.depth_boxes import to_depth_boxes
from mmlang3d.io.store import BUILT_IN_FEATURES, read_stored_scan, stored_feature_names
from mmlang3d.ops import furthest_point_sample
from mmlang3d.structures import CLASSES, NO_CLASS, Scan, ScanObject, boxes_of
from mmlang3d.structures.classes import class_indices, plain_label
from mmlang3d.structures.colors import MEAN_COLOR
from mmlang3d.structures.scan import VOTE2CAP_NORMAL, has_raw_labels
from mmlang3d.utils.errors import DataError

Results = dict[str, Any]

_FLOOR_PERCENTILE = 0.99  # about 1%, not 99%


@TRANSFORMS.register_module()
class LoadStoredScan(BaseTransform):
    """Read ``scan_path``, unless ``scan`` is given. For N points and K boxes, it adds:

    - ``points``: DepthPoints; aligned xyz, then the ``features`` in order. Colour is less
      ScanNet's mean, over ``color_scale``.
    - ``pts_instance_mask``: (N,) object id + 1, and 0 where unannotated.
    - ``pts_semantic_mask``: (N,) class index, and the number of classes off the boxed objects.
    - ``gt_bboxes_3d``, ``gt_labels_3d`` (K,), ``gt_object_ids`` (K,), and ``gt_instance_ids`` (K,),
      which is each box's value in the instance mask.
    - ``gt_headings``: (K, 2) the unit vector that each object faces, or zeros if that is unknown.
    - ``axis_align_matrix``: already applied; for mapping results back to the raw frame.

    Args:
        features: any of "color", "normal" and "height", and the names of the store's own point
            features, such as "multiview". One of those, "vote2cap_normal", is the normal that
            Vote2Cap-DETR's weights expect: in the raw frame, and never rotated with the scan.
        color_scale: what colour differences, from 0 to 255, are divided by.
        classes: the labels to box, in the order of their class indices. By default, objects are
            sorted into ScanRefer's 18 classes by their NYU40 ids.
    """

    def __init__(
        self,
        features: Sequence[str] = BUILT_IN_FEATURES,
        color_scale: float = 256,
        classes: Sequence[str] | None = None,
    ) -> None:
        self.features = (features,) if isinstance(features, str) else tuple(features)
        self.color_scale = color_scale
        self.classes = None if classes is None else [plain_label(name) for name in classes]
        self._indices = class_indices(classes or ())

    def transform(self, results: Results) -> Results:
        scan = self._with_features(results["scan"]) if "scan" in results else self._read(results)
        no_class = NO_CLASS if self.classes is None else len(self.classes)
        boxed = [
            item for item in scan.objects if item.has_box and self._class_index(item) != no_class
        ]
        ids = np.array([item.id for item in boxed], dtype=np.int64)
        labels = np.array([self._class_index(item) for item in boxed], dtype=np.int64)
        instances = scan.object_ids.astype(np.int64) + 1
        class_of_instance = np.full(max(instances.max(), ids.max(initial=0) + 1) + 1, no_class)
        class_of_instance[ids + 1] = labels
        results.update(
            points=self._points(scan),
            pts_instance_mask=instances,
            pts_semantic_mask=class_of_instance[instances],
            gt_bboxes_3d=to_depth_boxes(boxes_of(boxed)),
            gt_labels_3d=labels,
            gt_object_ids=ids,
            gt_instance_ids=ids + 1,
            gt_headings=np.array([_heading_vector(item) for item in boxed], np.float32).reshape(
                -1, 2
            ),
            classes=tuple(self.classes or CLASSES),
            axis_align_matrix=scan.alignment,
        )
        return results

    def _read(self, results: Results) -> Scan:
        path = Path(results["scan_path"])
        scan = read_stored_scan(path, self.features)
        if name := self._lacking_feature(scan):
            remedy = f"`mmlang3d create_data features FILE --name {name}` adds it"
            if name == VOTE2CAP_NORMAL:
                remedy = "Run `mmlang3d create_data scannet` on the raw meshes again"
            known = ", ".join([*BUILT_IN_FEATURES, *stored_feature_names(path)])
            raise DataError(f"{path} lacks the point feature {name!r}; it has {known}. {remedy}.")
        if self.classes is not None and not has_raw_labels(scan.objects):
            raise DataError(
                f"{path} has no raw labels, so none of its objects is of the given `classes`. "
                "Leave those out, or convert a source that has labels; see docs/data.md."
            )
        return scan

    def _with_features(self, scan: Scan) -> Scan:
        # A user's scan has no ScanNet mesh, and any rotation about z is as good as a raw frame.
        scan = replace(scan, features={VOTE2CAP_NORMAL: scan.normals, **scan.features})
        if name := self._lacking_feature(scan):
            raise DataError(
                f"This model reads the point feature {name!r}, which {scan.id} lacks. Give it a "
                "stored scan, after `mmlang3d create_data features`."
            )
        return scan

    def _lacking_feature(self, scan: Scan) -> str | None:
        known = (*BUILT_IN_FEATURES, *scan.features)
        return next((name for name in self.features if name not in known), None)

    def _class_index(self, item: ScanObject) -> int:
        if self.classes is None:
            return item.class_index
        label = plain_label(item.label or "")
        return self._indices.get(label, len(self.classes))

    def _feature(self, name: str, scan: Scan) -> np.ndarray:
        if name == "color":
            return (scan.colors - MEAN_COLOR) / self.color_scale
        if name == "normal":
            return scan.normals
        if name == "height":
            return scan.points[:, 2:] - np.percentile(scan.points[:, 2], _FLOOR_PERCENTILE)
        return scan.features[name]

    def _points(self, scan: Scan) -> DepthPoints:
        columns, attributes, width = [scan.points], {}, 3
        for name in self.features:
            columns.append(self._feature(name, scan))
            places = list(range(width, width + columns[-1].shape[1]))
            width += len(places)
            attributes[name] = places if len(places) > 1 else places[0]
        tensor = torch.from_numpy(np.concatenate(columns, axis=1, dtype=np.float32))
        return DepthPoints(tensor, points_dim=width, attribute_dims=attributes)


@TRANSFORMS.register_module()
class PackScanInputs(BaseTransform):
    """Pack ``inputs["points"]`` and a Det3DDataSample.

    Its ``gt_instances_3d`` has ``bboxes_3d``, ``labels_3d``, ``object_ids`` and ``instance_ids``.
    For captioning, its metainfo has ``descriptions``: object id to that object's tokenised
    sentences.

    Args:
        furthest_points: how many to sample here, as ``inputs["furthest_points"]``. CAC then finds
            its tokens' centres ready, which a GPU is slow to pick. The results are the same.
    """

    _META_KEYS = (
        "scan_id",
        "scan_path",
        "sample_idx",
        "axis_align_matrix",
        "descriptions",
        "classes",
    )

    def __init__(self, furthest_points: int = 0) -> None:
        self.furthest_points = furthest_points

    def transform(self, results: Results) -> Results:
        meta = {key: results[key] for key in self._META_KEYS if key in results}
        sample = Det3DDataSample(metainfo={**meta, "box_type_3d": DepthInstance3DBoxes})
        sample.gt_instances_3d = InstanceData(
            bboxes_3d=results["gt_bboxes_3d"],
            labels_3d=torch.from_numpy(results["gt_labels_3d"]),
            object_ids=torch.from_numpy(results["gt_object_ids"]),
            instance_ids=torch.from_numpy(_instance_ids(results)),
        )
        sample.gt_pts_seg = PointData(
            pts_instance_mask=torch.from_numpy(results["pts_instance_mask"]),
            pts_semantic_mask=torch.from_numpy(results["pts_semantic_mask"]),
        )
        inputs = {"points": results["points"].tensor}
        if self.furthest_points:
            xyz = inputs["points"][None, :, :3]
            inputs["furthest_points"] = furthest_point_sample(xyz, self.furthest_points)[0]
        return {"inputs": inputs, "data_samples": sample}


def _heading_vector(item: ScanObject) -> tuple[float, float]:
    return (0, 0) if item.heading is None else (np.cos(item.heading), np.sin(item.heading))


def keep_points(results: Results, indices: np.ndarray) -> None:
    for key in ("points", "pts_instance_mask", "pts_semantic_mask"):
        results[key] = results[key][indices]


def keep_boxes(results: Results, is_kept: np.ndarray) -> None:
    results["gt_bboxes_3d"] = results["gt_bboxes_3d"][torch.from_numpy(is_kept)]
    for key in results.keys() & {"gt_labels_3d", "gt_object_ids", "gt_instance_ids", "gt_headings"}:
        results[key] = results[key][is_kept]


def _instance_ids(results: Results) -> np.ndarray:
    """A step from outside may drop boxes without knowing of ``gt_instance_ids``."""
    given, object_ids = results.get("gt_instance_ids", ()), results["gt_object_ids"]
    return np.asarray(given, np.int64) if len(given) == len(object_ids) else object_ids + 1
