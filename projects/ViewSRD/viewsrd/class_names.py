"""The class list, which travels in the checkpoint."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from mmlang3d.models.stored_text import stored_text, text_to_tensor
from mmlang3d.utils.errors import UserError

UNKNOWN = -1


class ClassNames(nn.Module):
    """At most ``capacity`` names: those of the training set, or else of the checkpoint."""

    stored: Tensor

    def __init__(self, capacity: int) -> None:
        super().__init__()
        self.capacity = capacity
        self._indices: dict[str, int] = {}
        self.register_buffer("stored", torch.empty(0, dtype=torch.uint8))

    @property
    def names(self) -> list[str]:
        if not self._indices:
            raise UserError(
                "The model has no class list. Load a checkpoint, or train with "
                "runner_type='mmdet3d.Lang3DRunner'."
            )
        return list(self._indices)

    def bind_training_data(self, dataset: Any) -> None:
        self._adopt(dataset.metainfo["classes"], "The training set")

    def numbers(self, labels: Iterable[str]) -> list[int]:
        return [self._indices.get(label, UNKNOWN) for label in labels]

    def indices(self, labels: Iterable[str]) -> Tensor:
        """The ``numbers``, on the model's device."""
        known = torch.tensor(self.numbers(labels), dtype=torch.long)
        return known.to(self.stored.device, non_blocking=True)

    def _adopt(self, names: Sequence[str], source: str) -> None:
        if len(names) > self.capacity:
            raise UserError(f"{source} has {len(names)} classes: raise num_classes to that.")
        if self._indices and list(names) != self.names:
            odd = sorted(set(names) ^ set(self.names))
            raise UserError(
                f"{source} has another class list than the model: {len(names)} classes against "
                f"{len(self.names)}, differing in {repr(odd[0]) if odd else 'order'}. "
                "Use the label table that the checkpoint was trained with."
            )
        self._indices = {name: index for index, name in enumerate(names)}
        self.stored = text_to_tensor("\n".join(names)).to(self.stored.device)

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *args: Any) -> None:
        if text := stored_text(state_dict, f"{prefix}stored"):
            self._adopt(text.split("\n"), "The checkpoint")
        super()._load_from_state_dict(state_dict, prefix, *args)
