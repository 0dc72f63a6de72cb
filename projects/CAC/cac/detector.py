"""The detector of Vote2Cap-DETR++. Shapes: B scenes, N points, M tokens, Q queries, L layers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from mmdet3d.registry import MODELS
from mmdet3d.structures import Det3DDataSample
from mmengine.model import BaseModule
from mmengine.structures import InstanceData
from torch import Tensor, nn

from mmlang3d.models import SetAbstraction
from mmlang3d.models.detectors.contracts import Assignment, SceneBounds, SceneFeatures, TrainingPass
from mmlang3d.models.task_modules.targets import BoxTargets, box_targets, vote_targets
from mmlang3d.ops import gather_points

from .decoder import CaptionQueryBridge, DecodedQueries
from .layers import Config
from .matcher import Matches
from .vote_queries import VoteQueries


class DetectorOutput(NamedTuple):
    xyz: Tensor  # (B, N, 3), the input points
    bounds: SceneBounds
    token_xyz: Tensor  # (B, M, 3)
    token_indices: Tensor  # (B, M), into the input points
    queries: VoteQueries
    decoded: DecodedQueries
    boxes: Tensor  # (L, B, Q, 6); in eval mode, only the last layer's
    logits: Tensor  # (L, B, Q, classes + 1), likewise


@MODELS.register_module()
class VoteQueryDetector(BaseModule):
    """Points to tokens, tokens to vote queries, queries to boxes.

    Args:
        tokenizer: turns the points into tokens; a ``SetAbstraction``, a ``PoolingStage`` or a
            ``SuperpointTokenizer``.
        encoder: lets nearby tokens attend to each other, and thins them.
        query_generator: makes the queries from the tokens' votes.
        decoder: lets the queries attend to each other and the tokens.
        box_head: gives each query a box and a class, and has their losses.
        loss_vote: called with the votes (P, 3), their objects' centres, and how many lie on
            objects. Any other vote is given as its own target.
        loss_refine: likewise with the queries' positions after each decoder layer.
        init_cfg: mmengine's initialisation.
    """

    def __init__(
        self,
        tokenizer: Config,
        encoder: Config,
        query_generator: Config,
        decoder: Config,
        box_head: Config,
        loss_vote: Config,
        loss_refine: Config,
        init_cfg: Config | None = None,
    ) -> None:
        super().__init__(init_cfg)
        self.tokenizer, self.encoder = MODELS.build(tokenizer), MODELS.build(encoder)
        self.query_generator = MODELS.build(query_generator)
        self.decoder, self.box_head = MODELS.build(decoder), MODELS.build(box_head)
        self.loss_vote, self.loss_refine = MODELS.build(loss_vote), MODELS.build(loss_refine)

    def forward(
        self,
        points: Tensor,
        bridge: CaptionQueryBridge | None = None,
        furthest: Tensor | None = None,
    ) -> DetectorOutput:
        """``points`` is (B, N, 3 + features), in metres.

        ``furthest`` (B, count) is their furthest point sample, if the data loader has taken it.
        """
        xyz = points[..., :3].contiguous()
        bounds = SceneBounds.of(xyz)
        inputs = [xyz, points[..., 3:]]
        if furthest is not None and isinstance(self.tokenizer, SetAbstraction):
            inputs.append(self.tokenizer.pick_centers(xyz, furthest))
        token_xyz, tokens, sampled = self.tokenizer(*inputs)
        token_xyz, tokens, kept = self.encoder(token_xyz, tokens)
        queries = self.query_generator(token_xyz, tokens)
        decoded = self.decoder(
            queries.features, queries.positions, tokens, token_xyz, bounds, bridge
        )
        layers = slice(0 if self.training else -1, None)
        boxes, logits = self.box_head(
            decoded.instance[layers], decoded.positions[:-1][layers], bounds
        )
        indices = sampled.gather(1, kept)
        return DetectorOutput(xyz, bounds, token_xyz, indices, queries, decoded, boxes, logits)

    def extract_feat(
        self, inputs: dict[str, Any], bridge: CaptionQueryBridge | None = None
    ) -> DetectorOutput:
        """``inputs["points"]`` is a list of equally long (N, 3 + features) clouds."""
        furthest = inputs.get("furthest_points")
        sampled = {"furthest": torch.stack(list(furthest))} if furthest else {}
        return self(torch.stack(list(inputs["points"])), bridge, **sampled)

    def training_pass(
        self,
        inputs: dict[str, Any],
        samples: Sequence[Det3DDataSample],
        bridge: CaptionQueryBridge | None = None,
    ) -> TrainingPass:
        output, targets = self.extract_feat(inputs, bridge), box_targets(samples)
        matches = self.assign(output, samples, targets)
        return TrainingPass(
            lambda: self.loss(output, samples, targets, matches),
            lambda: scene_features(output),
            lambda: Assignment(self.learns_sentences(output, matches), *matches[1:]),
        )

    def detect(
        self,
        inputs: dict[str, Any],
        samples: Sequence[Det3DDataSample],
        bridge: CaptionQueryBridge | None = None,
    ) -> tuple[list[InstanceData], SceneFeatures]:
        output = self.extract_feat(inputs, bridge)
        return self.select(output), scene_features(output)

    def fixed_shape_parts(self) -> list[nn.Module]:
        return [self]

    def match(self, output: DetectorOutput, targets: BoxTargets) -> Matches:
        return self.box_head.matcher(output.boxes, output.logits, targets)

    def assign(
        self, output: DetectorOutput, samples: Sequence[Det3DDataSample], targets: BoxTargets
    ) -> Matches:
        """Which query learns which ground-truth box. Unlike :meth:`match`, it may read the points'
        labels."""
        return self.match(output, targets)

    def learns_sentences(self, output: DetectorOutput, matches: Matches) -> Tensor:
        """For each match, whether its query learns its object's sentences."""
        return matches.layer == len(output.boxes) - 1

    def loss(
        self,
        output: DetectorOutput,
        samples: Sequence[Det3DDataSample],
        targets: BoxTargets,
        matches: Matches,
    ) -> dict[str, Tensor]:
        centers, on_object = vote_targets(
            output.xyz, output.token_indices, samples, self.box_head.num_classes
        )
        votes, seeds = output.queries.votes, output.queries.seeds
        seed_centers, seed_on_object = gather_points(centers, seeds), on_object.gather(1, seeds)
        # All layers count, so the last refinement weighs as much as the layers that follow it.
        refined = output.decoded.positions[1:].where(seed_on_object[..., None], seed_centers)
        votes = votes.where(on_object[..., None], centers)
        return {
            "loss_vote": self.loss_vote(
                votes.flatten(0, 1), centers.flatten(0, 1), on_object.sum()
            ),
            "loss_refine": self.loss_refine(
                refined.flatten(1, 2), seed_centers.flatten(0, 1), seed_on_object.sum()
            ),
            **self.box_head.loss(output.boxes, output.logits, output.bounds, targets, matches),
        }

    def select(self, output: DetectorOutput) -> list[InstanceData]:
        scenes = zip(output.boxes[-1], output.logits[-1], output.xyz, strict=True)
        return [self.box_head.select(*scene) for scene in scenes]


def scene_features(output: DetectorOutput) -> SceneFeatures:
    decoded, instance = output.decoded, output.decoded.instance[-1]
    context = instance if decoded.context is None else decoded.context
    return SceneFeatures(
        instance, context, decoded.positions[-1], decoded.memory, output.token_xyz, output.bounds
    )
