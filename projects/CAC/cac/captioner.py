"""The whole model."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from mmdet3d.models import Base3DDetector
from mmdet3d.registry import MODELS
from mmdet3d.structures import Det3DDataSample
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from .caption_head import SceneFeatures
from .detector import DetectorOutput
from .layers import Config
from .matcher import Matches
from .targets import box_targets

Inputs = dict[str, Any]
Samples = list[Det3DDataSample]


@MODELS.register_module()
class CAC(Base3DDetector):
    """A detector and, from stage 2, a caption head on its queries.

    Predictions are ``pred_instances_3d``, best first, in the frame of the input points. They have
    ``bboxes_3d``, ``scores_3d``, ``labels_3d`` and ``class_probs``; with a caption head also
    ``captions``, which is None for a box more likely background than any one class.

    Args:
        detector: the config of a ``VoteQueryDetector``.
        query_bridge: turns on the caption queries; its size follows from the decoder.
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
        self.detector = MODELS.build(detector)
        decoder = self.detector.decoder
        sizes = {"channels": decoder.channels, "num_layers": decoder.num_layers}
        self.query_bridge = MODELS.build({**sizes, **query_bridge}) if query_bridge else None
        self.caption_head: Any = MODELS.build(caption_head) if caption_head else None
        self.freeze_detector = freeze_detector
        for part in self._frozen_parts():
            part.requires_grad_(False).eval()

    def train(self, mode: bool = True) -> CAC:
        super().train(mode)
        for part in self._frozen_parts():
            part.eval()
        return self

    def extract_feat(self, batch_inputs: Inputs) -> DetectorOutput:
        """``batch_inputs["points"]`` is a list of equally long (N, 3 + features) clouds."""
        points, furthest = batch_inputs["points"], batch_inputs.get("furthest_points")
        sampled = {"furthest": torch.stack(list(furthest))} if furthest else {}
        return self.detector(torch.stack(list(points)), self.query_bridge, **sampled)

    def fixed_shape_parts(self) -> list[nn.Module]:
        context = None if self.caption_head is None else self.caption_head.context
        return [part for part in (self.detector, context) if part is not None]

    def loss(self, batch_inputs: Inputs, batch_data_samples: Samples) -> dict[str, Tensor]:
        output, targets = self.extract_feat(batch_inputs), box_targets(batch_data_samples)
        matches = self.detector.assign(output, batch_data_samples, targets)
        losses: dict[str, Tensor] = {}
        if not self.freeze_detector:
            losses |= self.detector.loss(output, batch_data_samples, targets, matches)
        if self.caption_head is not None:
            is_learner = self.detector.learns_sentences(output, matches)
            described = _described(matches, is_learner, batch_data_samples)
            losses |= self.caption_head.loss(scene_features(output), *described)
        return losses

    def predict(self, batch_inputs: Inputs, batch_data_samples: Samples) -> Samples:
        output = self.extract_feat(batch_inputs)
        detections = self.detector.select(output)
        if self.caption_head is not None:
            queries = [found.query_indices[found.is_object] for found in detections]
            pairs = [torch.stack([torch.full_like(q, b), q], 1) for b, q in enumerate(queries)]
            texts = iter(self.caption_head.predict(scene_features(output), torch.cat(pairs)))
            for found in detections:
                found.captions = [
                    next(texts) if keep else None for keep in found.is_object.tolist()
                ]
        return self.add_pred_to_datasample(batch_data_samples, detections)

    def _forward(
        self, batch_inputs: Inputs, batch_data_samples: Samples | None = None
    ) -> tuple[Tensor, Tensor]:
        """The last layer's boxes (B, Q, 6) and logits (B, Q, classes + 1)."""
        output = self.extract_feat(batch_inputs)
        return output.boxes[-1], output.logits[-1]

    def _frozen_parts(self) -> list[nn.Module]:
        parts = (self.detector, self.query_bridge) if self.freeze_detector else ()
        return [part for part in parts if part is not None]


def scene_features(output: DetectorOutput) -> SceneFeatures:
    decoded, instance = output.decoded, output.decoded.instance[-1]
    context = instance if decoded.context is None else decoded.context
    return SceneFeatures(
        instance, context, decoded.positions[-1], decoded.memory, output.token_xyz, output.bounds
    )


def _described(
    matches: Matches, is_learner: Tensor, samples: Sequence[Det3DDataSample]
) -> tuple[Tensor, list[Any]]:
    """The (scene, query) pairs (n, 2) whose object has sentences, and those sentences."""
    ids = pad_sequence([sample.gt_instances_3d.object_ids for sample in samples], batch_first=True)
    columns = [is_learner.long(), matches.scene, matches.query, ids[matches.scene, matches.target]]
    table = torch.stack(columns, dim=1).cpu()  # one transfer
    pairs, references = [], []
    for scene, query, object_id in table[table[:, 0] == 1, 1:].tolist():
        if sentences := samples[scene].get("descriptions", {}).get(object_id):
            pairs.append((scene, query))
            references.append(sentences)
    return table.new_tensor(pairs).view(-1, 2).to(ids.device, non_blocking=True), references
