"""A model, ready to run, from its checkpoint alone."""

from __future__ import annotations

import copy
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from mmdet3d.registry import MODELS, TASK_UTILS
from mmengine import Config
from mmengine.device import get_device
from mmengine.registry import init_default_scope

from mmlang3d.io.text import require_file
from mmlang3d.utils.errors import DataError, UserError
from mmlang3d.utils.files import PathLike, shipped
from mmlang3d.zoo.checkpoints import check_weights_fit, find_checkpoint, read_checkpoint
from mmlang3d.zoo.settings import GENERATED_KEY, SETTINGS_KEY, settings_of, trusted

# A name that each project registers. The project may have been imported under another name.
_PROJECTS = {"CAC": "mmlang3d.cac", "ViewSRD": "mmlang3d.viewsrd"}


@dataclass(frozen=True, eq=False)
class LoadedModel:
    """``model`` is in eval mode. ``pipeline`` and ``decoupler`` are configs."""

    path: Path
    model: Any
    pipeline: list[dict[str, Any]]
    decoupler: dict[str, Any] | None
    classes: tuple[str, ...]
    knows_only_generated_rooms: bool


def load_model(
    checkpoint: PathLike, config: Config | PathLike | None = None, device: str | None = None
) -> LoadedModel:
    """Without ``config``, the model is built from the checkpoint's own settings."""
    path = find_checkpoint(checkpoint)
    content = read_checkpoint(path)
    meta, weights = content.get("meta", {}), content.get("state_dict", content)
    config = None if config is None else read_config(config)
    _register_parts()
    if config is not None:
        settings = copy.deepcopy(settings_of(config))
    elif isinstance(settings := meta.get(SETTINGS_KEY), dict) and settings.get("model"):
        settings = {
            **settings,
            **trusted({k: settings.get(k) for k in ("model", "pipeline")}, path),
        }
    else:
        raise DataError(f"{path} does not say which model it is for. Pass the config as well.")
    model = MODELS.build(settings["model"])
    try:
        model.load_state_dict(weights, strict=False)
    except RuntimeError:
        pass  # a wrong shape, which the next check names
    except UserError as error:
        raise DataError(f"{path}: {error}") from None
    check_weights_fit(model, weights, path)
    decoupler = settings.get("decoupler")
    if config is None and decoupler:
        try:
            trusted(decoupler, path)
        except DataError:
            decoupler = default_decoupler()
    return LoadedModel(
        path,
        model.to(device or get_device()).eval(),
        settings.get("pipeline") or [],
        decoupler,
        tuple(meta.get("dataset_meta", {}).get("classes", ())),
        bool(meta.get(GENERATED_KEY)),
    )


def read_config(config: Config | PathLike) -> Config:
    return config if isinstance(config, Config) else Config.fromfile(require_file(Path(config)))


def default_decoupler() -> dict[str, Any]:
    return decoupler_in(shipped("configs/_base_/srd.py"))


def decoupler_in(config: PathLike) -> dict[str, Any]:
    if not (decoupler := read_config(config).get("decoupler")):
        raise UserError(f"{config} defines no `decoupler`.")
    return decoupler


def build_decoupler(settings: dict[str, Any]) -> Any:
    _register_parts()
    try:
        return TASK_UTILS.build(settings)
    except (TypeError, ValueError) as error:
        raise UserError(f"The decoupler's config is wrong: {error}") from None


def load_classifier(checkpoint: PathLike, device: str | None = None) -> Any:
    model = load_model(checkpoint, device=device).model
    if not hasattr(model, "classify"):
        raise UserError(f"{checkpoint} is neither a target classifier nor a ViewSRD.")
    return model


def _register_parts() -> None:
    for name, module in _PROJECTS.items():
        if name not in MODELS.module_dict:
            import_module(module)
    init_default_scope("mmdet3d")
