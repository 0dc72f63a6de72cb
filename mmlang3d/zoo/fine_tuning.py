"""Carry a checkpoint's weights over to a model with other classes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from torch import Tensor, nn

from mmlang3d.models.contracts import ClassRows, HasClassWeights
from mmlang3d.structures.classes import plain_label
from mmlang3d.utils.errors import UserError, abridged
from mmlang3d.utils.log import logger


def adapt_to_classes(checkpoint: dict[str, Any], model: nn.Module, classes: Sequence[str]) -> None:
    """Rewrite ``checkpoint`` for the model's ``classes``. New ones keep the model's own weights.

    It is left as it is if it names no classes, or if no part says where its class weights are.
    """
    dataset_meta = checkpoint.get("meta", {}).get("dataset_meta", {})
    stored = list(dataset_meta.get("classes", ()))
    parts = {
        name: part for name, part in model.named_modules() if isinstance(part, HasClassWeights)
    }
    if not (stored and classes and parts) or stored == list(classes):
        return
    places = {plain_label(name): place for place, name in enumerate(stored)}
    sources = [places.get(plain_label(name)) for name in classes]
    weights, own = checkpoint["state_dict"], model.state_dict()
    for prefix, part in parts.items():
        for name, rows in part.class_weights().items():
            key = f"{prefix}.{name}".lstrip(".")
            if key in weights:
                weights[key] = _matched(weights[key], own[key], rows, sources)
    dataset_meta["classes"] = list(classes)
    for key in [key for key in own if key.endswith("class_names.stored")]:
        weights[key] = own[key]

    fresh = [name for name, source in zip(classes, sources, strict=True) if source is None]
    dropped = [name for place, name in enumerate(stored) if place not in sources]
    logger.info(
        "%d classes keep their weights. These start afresh: %s. These are dropped: %s.",
        *(len(classes) - len(fresh), abridged(fresh) or "none", abridged(dropped) or "none"),
    )


def _matched(stored: Tensor, own: Tensor, rows: ClassRows, sources: list[int | None]) -> Tensor:
    if stored.shape[1:] != own.shape[1:] or len(stored) % rows.blocks:
        return stored  # of another architecture, which loading reports
    old, new = (item.unflatten(0, (rows.blocks, -1)) for item in (stored, own.cpu().clone()))
    if new.shape[1] < rows.before + len(sources) + rows.after:
        raise UserError(f"The training set has {len(sources)} classes: raise num_classes to that.")
    for end in (*range(rows.before), *range(-rows.after, 0)):
        new[:, end] = old[:, end]
    for place, source in enumerate(sources):
        if source is not None:
            new[:, rows.before + place] = old[:, rows.before + source]
    return new.flatten(0, 1)
