"""What a checkpoint says of how to run it, as plain data."""

from __future__ import annotations

import inspect
import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from mmdet3d.registry import MODELS, TASK_UTILS, TRANSFORMS

from mmlang3d.utils.errors import DataError, abridged

SETTINGS_KEY = "mmlang3d_settings"
GENERATED_KEY = "mmlang3d_generated_rooms_only"
_STOCK_TYPES = {"Det3DDataPreprocessor"}
_OUR_PACKAGES = ("mmlang3d.", "projects.")
# These change how a model is trained, started or decoded, and not what its weights mean.
_FREE_KEYS = re.compile(
    r"loss_.*|.*_weight|.*dropout|.*_drop|init_cfg|data_preprocessor|backend|freeze_.*|noise_.*|"
    r"matcher|reward|max_rewarded|beam_size|max_length|first_step|.*vocabulary|min_.*|.*_iou|"
    r"test_.*|train_.*|name|overrides|max_tokens|skip_padding"
)


@runtime_checkable
class GuardsStoredConfig(Protocol):
    """A part that must not be built just as a checkpoint describes it."""

    @staticmethod
    def safe_config(stored: dict[str, Any]) -> dict[str, Any] | None:
        """What to build in place of ``stored``; None if only a user's own config may ask for it."""


def settings_of(config: Mapping[str, Any]) -> dict[str, Any]:
    """The parts of a config that inference needs: ``model``, ``pipeline``, ``decoupler`` and
    ``inference``."""
    loader = config.get("test_dataloader") or config.get("val_dataloader") or {}
    dataset = loader.get("dataset", {}) if isinstance(loader, Mapping) else {}
    while isinstance(dataset, Mapping) and "dataset" in dataset:
        dataset = dataset["dataset"]
    dataset = dataset if isinstance(dataset, Mapping) else {}
    return {
        "model": _bare_model_of(config),
        "inference": config.get("inference"),
        "pipeline": dataset.get("pipeline"),
        "decoupler": dataset.get("decoupler")
        or (config.get("decoupler") if dataset.get("sentence_cache") else None),
    }


def _bare_model_of(config: Mapping[str, Any]) -> Any:
    """``tools/test.py --tta`` makes the model the ``module`` of the config's ``tta_model``."""
    model: Any = config.get("model")
    is_wrapped = config.get("tta_model") and isinstance(model, Mapping) and "module" in model
    return model["module"] if is_wrapped else model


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
        if "type" not in part:
            continue
        kind = _our_part(part["type"])
        safe = kind.safe_config(part) if isinstance(kind, GuardsStoredConfig) else part
        if safe is None or (kind is None and str(part["type"]) not in _STOCK_TYPES):
            raise DataError(
                f"{path} asks for {part['type']!r:.80}, which is built only from a config that "
                "you name. Pass the config as well."
            )
        part.update(safe)
    return stored


def check_same_model(meta: Mapping[str, Any], config: Mapping[str, Any], path: Path) -> None:
    """Refuse a config whose model reads the checkpoint's weights otherwise than training did.

    Weights of the same shapes load without complaint under another attention type, tau or radius.
    """
    stored = meta.get(SETTINGS_KEY)
    if config.get("allow_changed_model") or not isinstance(stored, dict) or not stored.get("model"):
        return
    ours = as_plain_data({"model": _bare_model_of(config)})["model"]
    if changes := list(_differences(stored["model"], ours, "model")):
        raise DataError(
            f"{path} was trained with other settings: {abridged(changes, 8)}. If you mean it, "
            "set allow_changed_model=True in the config, or with --cfg-options."
        )


def _differences(stored: Any, given: Any, place: str) -> Iterator[str]:
    if isinstance(stored, dict) and isinstance(given, dict):
        stored, given = _with_defaults(stored), _with_defaults(given)
        same_kind = stored.get("type") == given.get("type")
        for key in sorted(stored.keys() | given.keys()) if same_kind else ["type"]:
            # A config may leave out a whole later stage, such as the caption head.
            is_left_out = (
                place == "model"
                and isinstance(stored.get(key), dict)
                and key.endswith("_head")
                and not given.get(key)
            )
            if not _FREE_KEYS.fullmatch(key) and not is_left_out:
                yield from _differences(stored.get(key), given.get(key), f"{place}.{key}")
    elif isinstance(stored, list) and isinstance(given, list) and len(stored) == len(given):
        for index, pair in enumerate(zip(stored, given, strict=True)):
            yield from _differences(*pair, f"{place}.{index}")
    elif stored != given and (stored or given) != {"type": "DotProductAttention"}:
        yield f"{place} is {stored!r:.40} there and {given!r:.40} here"


def _with_defaults(part: dict[str, Any]) -> dict[str, Any]:
    """So that stating a default is no difference."""
    if (kind := _our_part(part.get("type"))) is None:
        return part
    parameters = inspect.signature(kind).parameters.values()
    return as_plain_data({p.name: p.default for p in parameters if p.default is not p.empty}) | part


def _mappings(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list | tuple | set):
        for item in value:
            yield from _mappings(item)


def _our_part(name: Any) -> type | None:
    if not isinstance(name, str):
        return None
    found = (registry.module_dict.get(name) for registry in (MODELS, TASK_UTILS, TRANSFORMS))
    return next(
        (part for part in found if part and part.__module__.startswith(_OUR_PACKAGES)), None
    )
