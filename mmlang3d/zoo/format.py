"""The checkpoint format's version, and the checks of whether a checkpoint fits a model."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import zip_longest
from pathlib import Path
from typing import Any

from torch import Tensor, nn

from mmlang3d.utils.errors import DataError, abridged

FORMAT_VERSION = 2
FORMAT_KEY = "mmlang3d_format"
SAFETENSORS = ".safetensors"  # any other name stands for torch's own kind of file


def check_classes(meta: Mapping[str, Any], dataset_meta: Mapping[str, Any], path: Path) -> None:
    stored = list(meta.get("dataset_meta", {}).get("classes", ()))
    wanted = list(dataset_meta.get("classes", ()))
    if stored and wanted and stored != wanted:
        pairs = list(zip_longest(stored, wanted))
        place = next(index for index, (there, here) in enumerate(pairs) if there != here)
        pair = pairs[place]
        raise DataError(
            f"{path} has another class list than the dataset: class {place} is {pair[0]!r} there "
            f"and {pair[1]!r} here. Our own models can be fine-tuned from it, with load_from."
        )


def check_weights_fit(model: nn.Module, stored: Mapping[str, Tensor], path: Path) -> None:
    """mmengine only warns of weights that it could not load, and would score random ones."""
    if unfit := unfit_weights(model, stored):
        raise DataError(
            f"{path} is of another stage or config: it lacks, or has another shape for, "
            f"{abridged(unfit, 3)}"
        )


def unfit_weights(model: nn.Module, stored: Mapping[str, Tensor]) -> list[str]:
    """The model's tensors that ``stored`` lacks, or has in another shape."""
    return [
        name
        for name, value in model.state_dict().items()
        if name not in stored or stored[name].shape != value.shape
    ]
