"""What a captioner asks of a detector. Shapes: B scenes, Q queries, M scene tokens, C channels."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, runtime_checkable

from mmdet3d.structures import Det3DDataSample
from mmengine.structures import InstanceData
from torch import Tensor

_MIN_EXTENT = 0.1  # metres


@dataclass(frozen=True)
class SceneBounds:
    """The lowest corner and the extent of each input cloud, both (B, 1, 3), in metres."""

    low: Tensor
    extent: Tensor

    @classmethod
    def of(cls, xyz: Tensor) -> SceneBounds:
        low, high = xyz.aminmax(dim=1, keepdim=True)
        return cls(low, (high - low).clamp_min(_MIN_EXTENT))


class SceneFeatures(NamedTuple):
    """What a detector must supply to have its objects captioned. Positions are in metres."""

    instance: Tensor  # (B, Q, C)
    context: Tensor  # (B, Q, C)
    positions: Tensor  # (B, Q, 3)
    memory: Tensor  # (B, M, C)
    memory_xyz: Tensor  # (B, M, 3), far away at padding
    bounds: SceneBounds
    is_query: Tensor | None = None  # (B, Q), False at padding


class Assignment(NamedTuple):
    """Four (n,) tensors. Where ``is_chosen``, a query learns the sentences of its ``target``,
    which is a row of its scene's ground-truth boxes."""

    is_chosen: Tensor
    scene: Tensor
    query: Tensor
    target: Tensor


class TrainingPass(NamedTuple):
    """A forward pass. Each part is computed only if asked for: a frozen detector needs no losses,
    and one without a caption head nothing else."""

    losses: Callable[[], dict[str, Tensor]]
    scene: Callable[[], SceneFeatures]
    assignment: Callable[[], Assignment]


@runtime_checkable
class ObjectDetector(Protocol):
    """``inputs`` and ``samples`` are a batch, as the data preprocessor gives it."""

    def extract_feat(self, inputs: dict[str, Any]) -> Any:
        """Its raw outputs, for ``mode="tensor"``."""

    def training_pass(
        self, inputs: dict[str, Any], samples: Sequence[Det3DDataSample]
    ) -> TrainingPass: ...

    def detect(
        self, inputs: dict[str, Any], samples: Sequence[Det3DDataSample]
    ) -> tuple[list[InstanceData], SceneFeatures]:
        """Each scene's K objects, best first.

        They have ``bboxes_3d``, ``scores_3d``, ``labels_3d``, ``class_probs``, ``query_indices``,
        and ``is_object``, which says whether to caption them. A detector that knows them adds
        ``point_indices``, a list of K arrays of rows of the scan, and ``headings`` (K, 2), about a
        unit vector where an object has a heading and about zero elsewhere.
        """
