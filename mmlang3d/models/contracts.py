"""What the runner, the inferencers and the models ask of a part. docs/extending.md has examples.

A part need not inherit from these: it is enough to have the methods.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol, runtime_checkable

from mmdet3d.structures import Det3DDataSample
from torch import Tensor, nn

Samples = list[Det3DDataSample]


@runtime_checkable
class NeedsTrainingData(Protocol):
    """Any module of a model that takes its vocabulary or class list from the training set."""

    def bind_training_data(self, dataset: Any) -> None:
        """Called before any checkpoint is loaded. To resize a parameter, replace its ``data``."""


@runtime_checkable
class GrowsWhenFineTuned(Protocol):
    """Any module that keeps what it took from the training set when it loads a checkpoint."""

    def prepare_for_fine_tuning(self) -> None:
        """Called before ``load_from`` is loaded, but not to test or to resume."""


@runtime_checkable
class HasFixedShapes(Protocol):
    """A model that ``gpu_step.compile`` can speed up."""

    def fixed_shape_parts(self) -> list[nn.Module]:
        """Those that take and give only tensors, of shapes that seldom change."""


class ClassRows(NamedTuple):
    """A tensor's rows are ``blocks`` runs of one row for each class, with others at the ends."""

    blocks: int = 1
    before: int = 0
    after: int = 0


@runtime_checkable
class HasClassWeights(Protocol):
    """Any module with weights for each class. Fine-tuning matches those by the class's name."""

    def class_weights(self) -> dict[str, ClassRows]:
        """By their keys in the module's own state dict."""


def layer_with_classes(name: str, rows: ClassRows) -> dict[str, ClassRows]:
    """The ``class_weights`` of a module whose linear layer ``name`` scores the classes."""
    return {f"{name}.weight": rows, f"{name}.bias": rows}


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
class ReadsSentences(Protocol):
    """A grounding model may also say what it needs of a sentence.

    One that ``decouples_by_rules`` sets each sample's ``decoupled`` itself.
    """

    decouples_by_rules: bool

    def check_length(self, sentence: str, place: str) -> None:
        """Refuse a sentence that it could read only in part. ``place`` names it."""


@runtime_checkable
class LimitsLength(Protocol):
    """A text encoder that cuts long sentences."""

    max_tokens: int

    def count_tokens(self, sentence: str) -> int: ...


@runtime_checkable
class SentenceClassifier(Protocol):
    """The first step of decoupling. It also has ``class_names.names``."""

    def classify(self, sentences: Sequence[str]) -> list[str]:
        """The class that each sentence asks for."""


@runtime_checkable
class KnowsItsCaches(Protocol):
    """A decoupler. Training reads only a cache, which another config than its own may have made."""

    @staticmethod
    def config_behind(decoupled_by: Sequence[str]) -> Path | None:
        """The shipped config that makes a cache of these language models, if one does."""
