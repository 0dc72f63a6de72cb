"""What ViewSRD gives each of its parts, and wants back. A part need not inherit from these.

Shapes: B queries, N views, M objects, T tokens, C channels, A anchor rows, K classes. Objects and
tokens are padded at the end. Lengths are metres.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from torch import Tensor

from mmlang3d.models.contracts import Samples
from mmlang3d.models.object_encoders import Objects


class ObjectEncoder(Protocol):
    """Built from its config alone. ``reads_labels`` asks for the label fields of ``Objects``."""

    out_channels: int
    reads_labels: bool

    def forward(self, objects: Objects) -> Tensor:
        """(objects, ``out_channels``), for the real objects of the whole batch."""


@runtime_checkable
class ScanObjectEncoder(Protocol):
    """An object encoder that reads whole samples, and classifies their objects itself."""

    out_channels: int

    def with_candidates(self, samples: Samples) -> Samples:
        """The samples as they are, or copies whose candidates are its own detections."""

    def forward(
        self, samples: Samples, class_embeddings: Tensor, classes: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Features (objects, ``out_channels``), and logits (objects, rows, K) for ``loss_object``.

        ``class_embeddings`` (K, C) are those of the class names' words. ``classes`` (objects,) is
        the ground truth in training, and -1 where there is none.
        """


class Fusion(Protocol):
    """Built with ``channels``."""

    def forward(
        self,
        objects: Tensor,
        is_object: Tensor,
        text: Tensor,
        is_token: Tensor,
        centers: Tensor,
        boxes: Tensor,
    ) -> Tensor:
        """(B, M, C), from ``objects`` (B, N, M, C), ``is_object`` (B, M), ``text`` (B, T, C),
        ``is_token`` (B, T), each view's ``centers`` (B, N, M, 3) and the ``boxes`` (B, M, 6)."""


class GroundingHead(Protocol):
    """Built with ``channels`` and ``num_classes``. Its last row is the target's; A may be 0."""

    def object_logits(self, objects: Tensor, is_object: Tensor) -> Tensor:
        """(B, A + 1, M) from the fused ``objects`` (B, M, C); minus infinity at padding."""

    def class_logits(self, summary: Tensor) -> Tensor:
        """(B, A + 1, K) from each sentence's first token (B, C)."""

    def loss(
        self,
        object_logits: Tensor,
        class_logits: Tensor,
        rows: Sequence[Sequence[int]],
        classes: Sequence[Sequence[int]],
    ) -> dict[str, Tensor]:
        """Scalars whose names hold "loss". ``rows`` and ``classes`` give each query's anchors and
        then its target, as indices into M and K, or -1 where there is none."""


class RowLoss(Protocol):
    """Built from its config alone."""

    def forward(self, logits: Tensor, labels: Tensor, mask: Tensor) -> Tensor:
        """A scalar, from finite ``logits`` (B, rows, choices), ``labels`` (B, rows), which are -1
        where a row has none, and ``mask`` (B, choices), which is False at padding."""
