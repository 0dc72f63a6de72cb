"""One vector for each object. Shapes: K objects, from the whole batch and with no padding."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from mmdet3d.registry import MODELS
from mmengine.model import BaseModule
from torch import Tensor, nn

from mmlang3d.utils.errors import UserError

from .contracts import ClassRows
from .layers.box_pooling import pool_in_boxes
from .layers.mlp import BatchNormMLP
from .layers.point_backbone import Seeds, check_reads_points, check_width, seeds_of

_MIN_SIDE = 0.01  # metres


class Objects(NamedTuple):
    """What an encoder may read. Only those with ``reads_labels`` get the label fields."""

    points: Tensor | None  # (K, P, 6): xyz in the unit ball, and colour
    sizes: Tensor  # (K, 3), metres
    colors: Tensor  # (K, 3), less ScanNet's mean, over 256
    classes: Tensor | None = None  # (K,); -1 where the label is not a known class
    label_vectors: Tensor | None = None  # (K, C), from the text encoder's word embeddings
    scores: Tensor | None = None  # (K,), a detector's confidence; 1 for a ground-truth object
    scenes: Tensor | None = None  # (B, N, 3 + features), if the pipeline loads whole scans
    boxes: Sequence[Tensor] = ()  # each scene's share of the K objects, as (M, 6)

    def distinct(self) -> tuple[Objects, Tensor]:
        """The objects without exact repeats, and each original's row (K,) among them."""
        points, rows = _points_of(self), torch.arange(len(self.sizes), device=self.sizes.device)
        prints = torch.cat([points[:, :4].flatten(1), self.sizes, self.colors], dim=1)
        found, places = prints.unique(dim=0, return_inverse=True)
        first = rows.new_zeros(len(found)).scatter(0, places, rows)
        if not torch.equal(points[first[places]], points):
            return self, rows
        fields: list[Any] = [None if part is None else part[first] for part in self[:6]]
        return Objects(*fields), places


def _points_of(objects: Objects) -> Tensor:
    if objects.points is None:
        raise ValueError("This object encoder needs SampleObjectPoints in the pipeline.")
    return objects.points


@MODELS.register_module()
class PointNetObjectEncoder(BaseModule):
    """PointNet++: set abstractions, then one perceptron over all that remains, max-pooled.

    Args:
        stages: configs of ``SetAbstraction``.
        global_widths: of the last perceptron, which also reads each centre's xyz.
        init_cfg: mmengine's initialisation.
    """

    reads_labels = False

    def __init__(
        self,
        stages: Sequence[dict[str, Any]],
        global_widths: Sequence[int],
        init_cfg: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(init_cfg)
        self.stages = nn.ModuleList(MODELS.build(stage) for stage in stages)
        self.whole = BatchNormMLP([3 + (stages[-1]["widths"][-1] if stages else 3), *global_widths])
        self.out_channels = global_widths[-1]
        self.output = nn.Linear(self.out_channels, self.out_channels)

    def forward(self, objects: Objects) -> Tensor:
        points = _points_of(objects)
        xyz, features = points[..., :3].contiguous(), points[..., 3:]
        for stage in self.stages:
            xyz, features, _ = stage(xyz, features)
        return self.output(self.whole(torch.cat([xyz, features], dim=-1)).max(dim=1).values)


@MODELS.register_module()
class BackboneObjectEncoder(BaseModule):
    """Runs any point backbone on each object, and max-pools its last features.

    Args:
        backbone: its config. It reads each object's xyz and colour, so ``in_channels`` is 6.
        out_channels: the width of its last features.
        init_cfg: mmengine's initialisation.
    """

    reads_labels = False
    reads_scans = False

    def __init__(
        self, backbone: dict[str, Any], out_channels: int, init_cfg: dict[str, Any] | None = None
    ) -> None:
        super().__init__(init_cfg)
        check_reads_points(backbone)
        if backbone["type"] == "SuperpointBackbone" and not self.reads_scans:
            raise UserError(
                "SuperpointBackbone reads whole rooms in metres, not objects scaled to the unit "
                "ball. Put it in a DetectorFeatureEncoder."
            )
        self._in_channels = backbone.get("in_channels")
        self.backbone, self.out_channels = MODELS.build(backbone), out_channels

    def forward(self, objects: Objects) -> Tensor:
        return self._seeds(_points_of(objects)).features.max(dim=1).values

    def _seeds(self, points: Tensor) -> Seeds:
        if self._in_channels not in (None, width := points.shape[-1]):
            raise UserError(
                f"The pipeline gives points of {width} columns: set the backbone's "
                f"in_channels={width}."
            )
        seeds = seeds_of(self.backbone(points), points)
        check_width(seeds, self.out_channels, "the object encoder's out_channels")
        return seeds


@MODELS.register_module()
class DetectorFeatureEncoder(BackboneObjectEncoder):
    """Runs any point backbone on the whole scan, and pools its last features at each box.

    The pipeline needs ``LoadStoredScan`` and ``SampleScanPoints``, before any rotation or flip.

    Args:
        backbone: its config, as in VoteNet or GroupFree3D. Its ``init_cfg`` can name their weights.
        out_channels: the width of its last features.
        init_cfg: mmengine's initialisation.
    """

    reads_scans = True

    def forward(self, objects: Objects) -> Tensor:
        if objects.scenes is None:
            raise ValueError("This object encoder needs LoadStoredScan in the pipeline.")
        scenes = zip(*self._seeds(objects.scenes), objects.boxes, strict=True)
        return torch.cat([pool_in_boxes(*scene) for scene in scenes])


@MODELS.register_module()
class LabelObjectEncoder(BaseModule):
    """Reads an object's label, colour and size in place of its points. Not in the paper.

    A label is its words' embeddings, plus a learned offset for each known class.

    Args:
        channels: the text encoder's ``out_channels``.
        num_classes: at least as many as the label table has.
        init_cfg: mmengine's initialisation.
        with_scores: also read the detector's confidence in each object.
    """

    reads_labels = True

    def __init__(
        self,
        channels: int,
        num_classes: int = 607,
        init_cfg: dict[str, Any] | None = None,
        with_scores: bool = False,
    ) -> None:
        super().__init__(init_cfg)
        self.out_channels = channels
        self.offsets = nn.Embedding(1 + num_classes, channels, padding_idx=0)
        nn.init.zeros_(self.offsets.weight)
        self.with_scores = with_scores
        self.looks = nn.Sequential(
            nn.Linear(9 + with_scores, channels), nn.GELU(), nn.Linear(channels, channels)
        )

    def class_weights(self) -> dict[str, ClassRows]:
        return {"offsets.weight": ClassRows(before=1)}

    def forward(self, objects: Objects) -> Tensor:
        assert objects.classes is not None and objects.label_vectors is not None
        sizes = objects.sizes.clamp_min(_MIN_SIDE)
        columns = [objects.colors, sizes, sizes.log()]
        if self.with_scores:
            assert objects.scores is not None
            # Colours and scores vary little, and would be slow to learn beside the sizes.
            columns = [4 * objects.colors, *columns[1:], 4 * objects.scores[:, None] - 2]
        looks = self.looks(torch.cat(columns, dim=1))
        return objects.label_vectors + self.offsets(objects.classes + 1) + looks
