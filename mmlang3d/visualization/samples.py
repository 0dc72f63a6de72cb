"""Pictures of data samples, before and after a model has seen them."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
from mmdet3d.structures import Det3DDataSample

from mmlang3d.compat.depth_boxes import from_depth_boxes
from mmlang3d.datasets.transforms import LoadStoredScan, SampleObjectPoints
from mmlang3d.datasets.transforms.loading import MEAN_COLOR
from mmlang3d.geometry.boxes import box_corners
from mmlang3d.io.store import read_stored_scan
from mmlang3d.language.sentences import as_prose
from mmlang3d.structures import CLASSES
from mmlang3d.structures.cloud import GRAY

from .picture import DrawnBox, Picture, beside_ground_truth


def prediction_picture(sample: Det3DDataSample, min_score: float = 0.0) -> Picture:
    """Prediction and ground truth on the stored scan, which the pipeline must not have moved."""
    scan = read_stored_scan(Path(sample.scan_path))
    classes, predicted = sample.get("classes", CLASSES), sample.pred_instances_3d
    boxes, scores = (
        from_depth_boxes(predicted.bboxes_3d).cpu().numpy(),
        predicted.scores_3d.tolist(),
    )
    if "candidates" in sample:
        best = int(predicted.object_ids[0])
        found = [DrawnBox(boxes[0], sample.sentences[0], scores[0], number=best, role="target")]
        gt = (
            [
                DrawnBox(
                    np.array(sample.target_box), sample.sentences[0], number=sample.get("target_id")
                )
            ]
            if "target_box" in sample
            else []
        )
    else:
        captions = predicted.get("captions")
        texts = (
            [text and as_prose(text) for text in captions]
            if captions
            else [classes[i] for i in predicted.labels_3d.tolist()]
        )
        is_object = predicted.get("is_object", [True] * len(texts))
        rows = zip(boxes, texts, scores, is_object, strict=True)
        found = [
            DrawnBox(box, text, score)
            for box, text, score, keep in rows
            if keep and text is not None and score >= min_score
        ]
        gt = _gt_boxes(sample)
    return Picture(
        sample.scan_id, scan.points, scan.colors, beside_ground_truth(found, gt), scan.normals
    )


def input_picture(packed: dict[str, Any], pipeline: list[Any]) -> Picture:
    """What the model is given, after augmentation. ``pipeline`` says how colour was scaled."""
    sample, inputs = packed["data_samples"], packed["inputs"]
    scale = next(
        (
            step.color_scale
            for step in pipeline
            if isinstance(step, LoadStoredScan | SampleObjectPoints)
        ),
        256,
    )
    normals = None
    if "candidates" in sample:
        points, colors = _candidate_points(sample, inputs.get("object_points"), scale)
        boxes = _candidate_boxes(sample)
    else:
        cloud, boxes = inputs["points"].numpy(), _gt_boxes(sample)
        features, rest = {}, cloud[:, 3:]
        for name in next(
            (step.features for step in pipeline if isinstance(step, LoadStoredScan)), ()
        ):
            features[name], rest = np.split(rest, [1 if name == "height" else 3], axis=1)
        points, normals = cloud[:, :3], features.get("normal")
        colors = (
            features["color"] * scale + MEAN_COLOR if "color" in features else points * 0 + GRAY
        )
    return Picture(
        sample.scan_id, points, colors.clip(0, 255).astype(np.uint8), {"Input": boxes}, normals
    )


def _gt_boxes(sample: Det3DDataSample) -> list[DrawnBox]:
    """Where there are sentences, the objects without one are only outlined."""
    gt, sentences = sample.gt_instances_3d, sample.get("descriptions")
    boxes = from_depth_boxes(gt.bboxes_3d).cpu().numpy()
    return [
        DrawnBox(box, as_prose(" ".join(sentences[object_id][0])), number=object_id)
        if sentences and object_id in sentences
        else DrawnBox(
            box, sample.get("classes", CLASSES)[label], listed=not sentences, number=object_id
        )
        for box, label, object_id in zip(
            boxes, gt.labels_3d.tolist(), gt.object_ids.tolist(), strict=True
        )
    ]


def _candidate_boxes(sample: Det3DDataSample) -> list[DrawnBox]:
    *anchors, target = sample.answer_rows
    texts = {row: f"anchor: {sample.answer_labels[i]}" for i, row in enumerate(anchors)}
    texts[target] = " | ".join(sample.sentences)
    found = sample.candidates
    rows = enumerate(zip(found.boxes.numpy(), found.labels, found.object_ids.tolist(), strict=True))
    return [
        DrawnBox(box, texts.get(row, label), listed=row in texts, number=number)
        for row, (box, label, number) in rows
    ]


def _candidate_points(
    sample: Det3DDataSample, clouds: Any, scale: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each object's points are normalised, so they are stretched back into its box."""
    boxes = sample.candidates.boxes.numpy()
    if clouds is None:
        colors = sample.candidates.colors.numpy().repeat(8, axis=0) * 256 + MEAN_COLOR
        return box_corners(boxes).reshape(-1, 3), colors
    xyz, rgb = clouds[..., :3].numpy(), clouds[..., 3:6].numpy()
    shares = (xyz - xyz.min(1, keepdims=True)) / np.ptp(xyz, axis=1, keepdims=True).clip(1e-6)
    points = boxes[:, None, :3] + (shares - 0.5) * boxes[:, None, 3:]
    return points.reshape(-1, 3), rgb.reshape(-1, 3) * scale + MEAN_COLOR
