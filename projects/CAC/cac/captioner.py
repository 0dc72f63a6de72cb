"""The whole model."""

from __future__ import annotations

from typing import Any

import torch
from mmdet3d.models import Base3DDetector
from mmdet3d.registry import MODELS
from mmdet3d.structures import Det3DDataSample
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from mmlang3d.models.contracts import HasFixedShapes
from mmlang3d.models.detectors.contracts import Assignment, ObjectDetector

from .layers import Config

Inputs = dict[str, Any]
Samples = list[Det3DDataSample]


@MODELS.register_module()
class CAC(Base3DDetector):
    """A detector and, from stage 2, a caption head on its queries.

    Predictions are ``pred_instances_3d``, best first, in the frame of the input points. They have
    ``bboxes_3d``, ``scores_3d``, ``labels_3d`` and ``class_probs``; with a caption head also
    ``captions``, which is None for a box that the detector takes for background.

    Args:
        detector: the paper's ``VoteQueryDetector``, a ``SuperpointDetector``, a
            ``StockDetectorAdapter``, or any other ``ObjectDetector``.
        query_bridge: turns on a ``VoteQueryDetector``'s caption queries; its size follows from
            the decoder.
        caption_head: its config; None for stage 1, which only detects.
        freeze_detector: hold the detector and the bridge fixed and in eval mode, as SCST does.
        data_preprocessor: the config of what moves a batch to the device.
        init_cfg: mmengine's initialisation.
        train_cfg: unused; MMDetection3D's ``init_model`` passes it.
        test_cfg: unused, like ``train_cfg``.
    """

    def __init__(
        self,
        detector: Config,
        query_bridge: Config | None = None,
        caption_head: Config | None = None,
        freeze_detector: bool = False,
        data_preprocessor: Config | None = None,
        init_cfg: Config | None = None,
        train_cfg: None = None,
        test_cfg: None = None,
    ) -> None:
        super().__init__(data_preprocessor=data_preprocessor, init_cfg=init_cfg)
        if caption_head is None and (query_bridge or freeze_detector):
            raise ValueError("query_bridge and freeze_detector need a caption_head")
        self.detector: Any = _built_detector(detector)
        self.query_bridge = None
        if query_bridge:
            decoder = self.detector.decoder
            sizes = {"channels": decoder.channels, "num_layers": decoder.num_layers}
            self.query_bridge = MODELS.build({**sizes, **query_bridge})
        self.caption_head: Any = MODELS.build(caption_head) if caption_head else None
        self.freeze_detector = freeze_detector
        for part in self._frozen_parts():
            part.requires_grad_(False).eval()

    def train(self, mode: bool = True) -> CAC:
        super().train(mode)
        for part in self._frozen_parts():
            part.eval()
        return self

    def extract_feat(self, batch_inputs: Inputs) -> Any:
        return self.detector.extract_feat(batch_inputs, **self._bridge())

    def fixed_shape_parts(self) -> list[nn.Module]:
        if not isinstance(self.detector, HasFixedShapes):
            return []
        context = None if self.caption_head is None else self.caption_head.context
        return [*self.detector.fixed_shape_parts(), *([] if context is None else [context])]

    def loss(self, batch_inputs: Inputs, batch_data_samples: Samples) -> dict[str, Tensor]:
        step = self.detector.training_pass(batch_inputs, batch_data_samples, **self._bridge())
        losses = {} if self.freeze_detector else step.losses()
        if self.caption_head is not None:
            described = _described(step.assignment(), batch_data_samples)
            losses |= self.caption_head.loss(step.scene(), *described)
        return losses

    def predict(self, batch_inputs: Inputs, batch_data_samples: Samples) -> Samples:
        detections, scene = self.detector.detect(batch_inputs, batch_data_samples, **self._bridge())
        if self.caption_head is not None:
            queries = [found.query_indices[found.is_object] for found in detections]
            pairs = [torch.stack([torch.full_like(q, b), q], 1) for b, q in enumerate(queries)]
            texts = iter(self.caption_head.predict(scene, torch.cat(pairs)))
            for found in detections:
                found.captions = [
                    next(texts) if keep else None for keep in found.is_object.tolist()
                ]
        return self.add_pred_to_datasample(batch_data_samples, detections)

    def _forward(self, batch_inputs: Inputs, batch_data_samples: Samples | None = None) -> Any:
        return self.extract_feat(batch_inputs)

    def _bridge(self) -> dict[str, nn.Module]:
        return {} if self.query_bridge is None else {"bridge": self.query_bridge}

    def _frozen_parts(self) -> list[nn.Module]:
        parts = (self.detector, self.query_bridge) if self.freeze_detector else ()
        return [part for part in parts if part is not None]


def _built_detector(config: Config) -> Any:
    if not isinstance(detector := MODELS.build(config), ObjectDetector):
        raise ValueError(
            f"CAC cannot caption a {type(detector).__name__} as it is. Wrap one of "
            "MMDetection3D's detectors in a StockDetectorAdapter."
        )
    return detector


def _described(assignment: Assignment, samples: Samples) -> tuple[Tensor, list[Any]]:
    """The (scene, query) pairs (n, 2) whose object has sentences, and those sentences."""
    ids = pad_sequence([sample.gt_instances_3d.object_ids for sample in samples], batch_first=True)
    is_chosen, scenes, queries, targets = assignment
    table = torch.stack([is_chosen.long(), scenes, queries, ids[scenes, targets]], dim=1)
    table = table.cpu()  # one transfer
    pairs, references = [], []
    for scene, query, object_id in table[table[:, 0] == 1, 1:].tolist():
        if sentences := samples[scene].get("descriptions", {}).get(object_id):
            pairs.append((scene, query))
            references.append(sentences)
    return table.new_tensor(pairs).view(-1, 2).to(ids.device, non_blocking=True), references
