"""A trained detector whose labels follow a few labelled objects. It is in neither paper.

Shapes: E exemplars, D detections, C channels, K classes.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from mmdet3d.registry import MODELS
from mmdet3d.structures import Det3DDataSample
from mmengine.structures import InstanceData
from torch import Tensor, nn

from mmlang3d.compat.depth_boxes import from_depth_boxes
from mmlang3d.ops import box_iou

from .superpoint_detector import SuperpointDetector, SuperpointOutput

_MIN_IOU = 0.25  # of a detection with the ground truth that it stands for
_NO_CHANCE = -20.0  # a logit
# Smaller changes of a probability are noise, whose sum would lower all confidences.
_LEAST_CHANGE = 0.1


class Observation(NamedTuple):
    """One view of a labelled object."""

    key: tuple[str, int]  # the ids of the scan and of the object
    label: int
    feature: Tensor  # (C,), of unit length
    error: Tensor  # (K,), the one-hot label less the predicted probabilities


@MODELS.register_module()
class ExemplarDetector(SuperpointDetector):
    """A ``SuperpointDetector`` that corrects its class probabilities by kernel ridge regression.

    ``ExemplarLoop`` fits it to the errors that it makes on labelled objects, its exemplars. No
    weight changes, so an object that is unlike every exemplar keeps its label. A class that the
    loaded checkpoint lacks gets all its probability from its exemplars.

    Args:
        sharpness: the kernel is ``exp(sharpness * (cosine - 1))`` of two objects' features. With a
            lower one, a correction reaches objects that are less alike.
        ridge: with a higher one, it takes more exemplars to change a label.
        kwargs: those of ``SuperpointDetector``.
    """

    exemplars: Tensor  # (E, C), of unit length
    corrections: Tensor  # (E, K)

    def __init__(self, sharpness: float = 6.0, ridge: float = 0.2, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if sharpness <= 0 or ridge <= 0:
            raise ValueError(f"sharpness and ridge must be positive, not {sharpness} and {ridge}")
        self.sharpness, self.ridge = sharpness, ridge
        self.register_buffer("exemplars", torch.zeros(0, self.box_head.vote_class.in_features))
        self.register_buffer("corrections", torch.zeros(0, self.box_head.num_classes))
        for name in self.box_head.class_weights():  # loading replaces the known classes' rows
            value = _NO_CHANCE if name.endswith("bias") else 0.0
            nn.init.constant_(self.box_head.get_parameter(name), value)

    def select(self, output: SuperpointOutput) -> list[InstanceData]:
        detections = super().select(output)
        for found, features in zip(detections, output.found.features, strict=True):
            with torch.autocast(features.device.type, enabled=False):
                change = self._kernel(features[found.query_indices]) @ self.corrections
            probs = found.class_probs + F.hardshrink(change, _LEAST_CHANGE)
            found.class_probs = F.normalize(probs.clamp_min(0), p=1)
            found.uncorrected_labels, found.labels_3d = found.labels_3d, found.class_probs.argmax(1)
        return detections

    def observe(
        self, inputs: dict[str, Any], samples: Sequence[Det3DDataSample]
    ) -> Iterator[Observation]:
        """Of each ground-truth object that it finds, by the most confident detection."""
        output = self.extract_feat(inputs)
        detections = super().select(output)  # without earlier corrections
        for found, features, sample in zip(detections, output.found.features, samples, strict=True):
            gt = sample.gt_instances_3d
            if not len(gt):
                continue
            boxes, gt_boxes = from_depth_boxes(found.bboxes_3d), from_depth_boxes(gt.bboxes_3d)
            overlaps, targets = box_iou(boxes[:, None], gt_boxes[None]).max(1)
            errors = F.one_hot(gt.labels_3d[targets], self.box_head.num_classes) - found.class_probs
            directions = F.normalize(features[found.query_indices])
            for target in targets[overlaps >= _MIN_IOU].unique():
                best = ((targets == target) & (overlaps >= _MIN_IOU)).byte().argmax()
                key = (sample.scan_id, int(gt.object_ids[target]))
                label = int(gt.labels_3d[target])
                yield Observation(key, label, directions[best].cpu(), errors[best].cpu())

    def fit(self, features: Tensor, errors: Tensor) -> None:
        """Replace the exemplars by objects with these ``features`` (E, C) and ``errors`` (E, K)."""
        self.exemplars = F.normalize(features.to(self.exemplars))
        gram = self._kernel(self.exemplars)
        gram.diagonal().add_(self.ridge)
        self.corrections = torch.linalg.solve(gram, errors.to(gram)).contiguous()

    def _kernel(self, features: Tensor) -> Tensor:
        """(D, E), from ``features`` (D, C)."""
        return (F.normalize(features) @ self.exemplars.T).sub_(1).mul_(self.sharpness).exp_()

    def _load_from_state_dict(self, state_dict: dict[str, Tensor], prefix: str, *args: Any) -> None:
        for name in ("exemplars", "corrections"):  # a checkpoint may hold any number
            own = self.get_buffer(name)
            count = len(state_dict.get(prefix + name, own))
            setattr(self, name, own.new_zeros(count, own.shape[1]) if count != len(own) else own)
        super()._load_from_state_dict(state_dict, prefix, *args)
