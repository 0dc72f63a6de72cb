"""Carry a checkpoint's weights over to a model with other classes, or with a caption head."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from torch import Tensor, nn

from mmlang3d.models.contracts import ClassRows, HasClassWeights
from mmlang3d.models.detectors.stock_adapter import StockDetectorAdapter
from mmlang3d.structures.classes import plain_label
from mmlang3d.utils.errors import DataError, UserError, abridged
from mmlang3d.utils.log import logger

from .format import unfit_weights


def adapt_checkpoint(checkpoint: dict[str, Any], model: nn.Module, classes: Sequence[str]) -> None:
    """Rewrite, in place, a checkpoint that ``model`` is to start from."""
    for prefix, part in model.named_modules():
        if isinstance(part, StockDetectorAdapter):
            _nest_stock_detector(checkpoint, part.detector, f"{prefix}.detector.")
    adapt_to_classes(checkpoint, model, classes)


def _nest_stock_detector(checkpoint: dict[str, Any], detector: nn.Module, prefix: str) -> None:
    """If the checkpoint is of the bare ``detector``, its keys get the ``prefix``."""
    stored = checkpoint.get("state_dict", checkpoint)
    weights = {key.removeprefix("module."): value for key, value in stored.items()}
    if not any(key.startswith("backbone.") for key in weights):
        return
    if unfit := unfit_weights(detector, weights):
        # A few fresh layers would undo the training of all that follow them.
        shape = tuple(weights[unfit[0]].shape) if unfit[0] in weights else "missing"
        raise DataError(
            f"The detector in load_from is not the config's {type(detector).__name__}: its "
            f"{unfit[0]} is {shape}, and not {tuple(detector.state_dict()[unfit[0]].shape)}. Give "
            "the adapter the config that it was trained with, as "
            "configs/mix/trained-votenet-caption_scanrefer.py does."
        )
    meta = checkpoint.get("meta", {})
    checkpoint.clear()
    checkpoint["state_dict"] = {prefix + key: value for key, value in weights.items()}
    checkpoint["meta"] = {key: value for key, value in meta.items() if key != "dataset_meta"}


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
