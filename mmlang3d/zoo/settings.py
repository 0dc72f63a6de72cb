"""What a checkpoint says of how to run it, as plain data."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from mmdet3d.registry import MODELS, TASK_UTILS, TRANSFORMS

from mmlang3d.utils.errors import DataError

SETTINGS_KEY = "mmlang3d_settings"
GENERATED_KEY = "mmlang3d_generated_rooms_only"
_STOCK_TYPES = {"Det3DDataPreprocessor"}
_OUR_PACKAGES = ("mmlang3d.", "projects.CAC.", "projects.ViewSRD.")
# It would send an environment variable of the checkpoint's choice to an address of its choice.
_NEVER_FROM_A_CHECKPOINT = {"ServedLanguageModel"}


def settings_of(config: Mapping[str, Any]) -> dict[str, Any]:
    """The parts of a config that inference needs: ``model``, ``pipeline`` and ``decoupler``."""
    loader = config.get("test_dataloader") or config.get("val_dataloader") or {}
    dataset = loader.get("dataset", {}) if isinstance(loader, Mapping) else {}
    while isinstance(dataset, Mapping) and "dataset" in dataset:
        dataset = dataset["dataset"]
    dataset = dataset if isinstance(dataset, Mapping) else {}
    return {
        "model": config.get("model"),
        "pipeline": dataset.get("pipeline"),
        "decoupler": config.get("decoupler") if dataset.get("sentence_cache") else None,
    }


def as_plain_data(settings: dict[str, Any]) -> dict[str, Any]:
    """Anything else becomes its ``repr``, which :func:`trusted` then refuses as a type."""
    return json.loads(json.dumps(settings, default=repr, skipkeys=True))


def trusted(stored: Any, path: Path) -> Any:
    """A stored config that is safe to build: only our own parts, with nothing to download or load.

    A registry imports and calls any dotted name that it is given as a ``type``.
    """
    for part in _mappings(stored):
        for key in ("init_cfg", "_scope_"):
            part.pop(key, None)
        if "type" in part and not _is_ours(part["type"]):
            raise DataError(
                f"{path} asks for {part['type']!r:.80}, which is built only from a config that "
                "you name. Pass the config as well."
            )
        if part.get("type") == "HuggingFaceTextEncoder":
            part["name"] = None  # the weights bring the architecture and the tokenizer
    return stored


def _mappings(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list | tuple | set):
        for item in value:
            yield from _mappings(item)


def _is_ours(name: Any) -> bool:
    if not isinstance(name, str) or name in _NEVER_FROM_A_CHECKPOINT:
        return False
    found = (registry.module_dict.get(name) for registry in (MODELS, TASK_UTILS, TRANSFORMS))
    ours = any(part and part.__module__.startswith(_OUR_PACKAGES) for part in found)
    return ours or name in _STOCK_TYPES
