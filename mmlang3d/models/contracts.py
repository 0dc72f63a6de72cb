"""What the runner, the inferencers and the models ask of a part. docs/extending.md has examples.

A part need not inherit from these: it is enough to have the methods.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Protocol, runtime_checkable

from mmdet3d.structures import Det3DDataSample
from torch import Tensor

Samples = list[Det3DDataSample]


@runtime_checkable
class NeedsTrainingData(Protocol):
    """Any module of a model that takes its vocabulary or class list from the training set."""

    def bind_training_data(self, dataset: Any) -> None:
        """Called before any checkpoint is loaded. To resize a parameter, replace its ``data``."""


@runtime_checkable
class GroundingModel(Protocol):
    """What ``GroundingInferencer`` runs. A room is encoded once, and then answers many
    sentences."""

    def object_features(self, inputs: dict[str, Any], samples: Samples) -> Tensor:
        """(objects, C), for the ``candidates`` of all the samples."""

    def encode_scenes(self, features: Tensor, samples: Samples) -> Any:
        """All that does not depend on the sentence: a named tuple of tensors, batch first."""

    def answer(self, scenes: Any, samples: Samples) -> Samples:
        """Fill each sample's ``pred_instances_3d`` from its ``sentences``."""


@runtime_checkable
class SentenceClassifier(Protocol):
    """The first step of decoupling. It also has ``class_names.names``."""

    def classify(self, sentences: Sequence[str]) -> list[str]:
        """The class that each sentence asks for."""
