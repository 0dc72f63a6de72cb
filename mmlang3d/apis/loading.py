"""A model, ready to run, from its checkpoint alone."""

from __future__ import annotations

import copy
import filecmp
import inspect
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any

from mmdet3d.registry import MODELS, TASK_UTILS
from mmengine import Config
from mmengine.device import get_device

from mmlang3d.io.text import require_file
from mmlang3d.models import LabelObjectEncoder
from mmlang3d.models.contracts import KnowsItsCaches, SentenceClassifier
from mmlang3d.plugin import register_projects
from mmlang3d.utils.errors import DataError, SetupError, UserError
from mmlang3d.utils.files import PathLike, shipped
from mmlang3d.utils.log import logger
from mmlang3d.zoo.checkpoints import find_checkpoint, read_checkpoint
from mmlang3d.zoo.format import check_weights_fit
from mmlang3d.zoo.index import ENTRIES, SHIPPED_FOLDER
from mmlang3d.zoo.settings import (
    GENERATED_KEY,
    SETTINGS_KEY,
    check_same_model,
    settings_of,
    trusted,
)

from .stock_detectors import reads_stock_points, stock_models
from .tiling import InferenceSettings


@dataclass(frozen=True, eq=False)
class LoadedModel:
    """A model in eval mode, with what its checkpoint says of how to run it.

    Attributes:
        name: the checkpoint's name in the zoo, or else its path.
        pipeline, decoupler: configs.
        decoupled_by: the language models that decoupled its training sentences, if that is known.
        decoupler_note: why ``decoupler`` is not the one that the checkpoint asks for, or "".
    """

    path: Path
    model: Any
    pipeline: list[dict[str, Any]]
    decoupler: dict[str, Any] | None
    classes: tuple[str, ...]
    knows_only_generated_rooms: bool
    name: str = ""
    inference: InferenceSettings = field(default_factory=InferenceSettings)
    decoupled_by: tuple[str, ...] = ()
    decoupler_note: str = ""

    @property
    def reads_labels(self) -> bool:
        return any(isinstance(part, LabelObjectEncoder) for part in self.model.modules())

    @property
    def notes(self) -> list[str]:
        """What a user should know before running it on a scan."""
        if not self.knows_only_generated_rooms or _is_shipped(self.path):
            return []
        return [
            f"{self.name} has only seen generated rooms. On a real scan, expect it to be mostly "
            "wrong."
        ]


def _is_shipped(path: Path) -> bool:
    """By its content, so also through a link or as a copy."""
    return any(filecmp.cmp(path, own, shallow=False) for own in SHIPPED_FOLDER.glob("*.pth"))


def load_chosen_model(
    config: Config | PathLike | None, weights: PathLike | None, default: str, device: str | None
) -> LoadedModel:
    """From an inferencer's arguments. Like MMDetection3D's, it may be given a stock name alone."""
    if weights is None and isinstance(config, str) and _stock_model(config):
        config, weights = None, config
    if weights is None and config is not None:
        raise UserError("Give a checkpoint as `weights`.")
    loaded = load_model(default if weights is None else weights, config, device)
    for note in loaded.notes:
        logger.warning("%s", note)
    return loaded


def load_model(
    checkpoint: PathLike,
    config: Config | PathLike | None = None,
    device: str | None = None,
) -> LoadedModel:
    """Without ``config``, the model is built from the checkpoint's own settings.

    A config whose model differs from those is refused, unless it has ``allow_changed_model=True``.
    """
    name = str(checkpoint)
    if stock := _stock_model(name):
        config, checkpoint = config or stock[0], stock[1]
    path = find_checkpoint(checkpoint)
    content = read_checkpoint(path)
    meta, weights = content.get("meta", {}), content.get("state_dict", content)
    config = None if config is None else read_config(config)
    register_projects()
    settings = (
        _stored_settings(meta, path) if config is None else copy.deepcopy(settings_of(config))
    )
    if reads_stock_points(settings.get("pipeline") or []):
        import_module("mmlang3d.point_ops")
    try:
        model = MODELS.build(settings["model"])
    except ImportError as error:  # as for FCAF3D, whose sparse convolutions are a package apart
        raise SetupError(f"The model of {path} needs a package that is missing: {error}") from None
    try:
        model.load_state_dict(weights, strict=False)
    except RuntimeError:
        pass  # a wrong shape, which the next check names
    except UserError as error:
        raise DataError(f"{path}: {error}") from None
    check_weights_fit(model, weights, path)
    if config is not None:
        check_same_model(meta, config, path)
    dataset_meta = meta.get("dataset_meta", {})
    decoupled_by = tuple(dataset_meta.get("decoupled_by", ()))
    decoupler, note = settings.get("decoupler"), ""
    if config is None and decoupler:
        decoupler, note = _stored_decoupler(decoupler, decoupled_by, path)
    try:
        inference = InferenceSettings(**settings.get("inference") or {})
    except (TypeError, ValueError) as error:
        raise DataError(f"{path}: its `inference` settings are wrong: {error}") from None
    return LoadedModel(
        path,
        model.to(device or get_device()).eval(),
        settings.get("pipeline") or [],
        decoupler,
        _class_names(meta, config),
        bool(meta.get(GENERATED_KEY)),
        str(path) if Path(name).exists() else name,
        inference,
        decoupled_by,
        note,
    )


def _stock_model(name: str) -> tuple[Path, str] | None:
    if name in ENTRIES or Path(name).exists():
        return None
    return stock_models().get(name.removesuffix(".py"))


def _class_names(meta: dict[str, Any], config: Config | None) -> tuple[str, ...]:
    """The checkpoint's own, also as MMDetection3D before 1.0 stored them; or else the config's."""
    stored = meta.get("dataset_meta", {}).get("classes") or meta.get("CLASSES")
    return tuple(stored or (config.get("class_names", ()) if config else ()))


def _stored_settings(meta: dict[str, Any], path: Path) -> dict[str, Any]:
    settings = meta.get(SETTINGS_KEY)
    if not isinstance(settings, dict) or not settings.get("model"):
        raise DataError(f"{path} does not say which model it is for. Pass the config as well.")
    return settings | trusted({key: settings.get(key) for key in ("model", "pipeline")}, path)


def _stored_decoupler(
    stored: Any, decoupled_by: tuple[str, ...], path: Path
) -> tuple[dict[str, Any], str]:
    """The decoupler that training used, where that is safe to build from a file; and a note."""
    kind = TASK_UTILS.module_dict.get(str(stored.get("type"))) if isinstance(stored, dict) else None
    if isinstance(kind, KnowsItsCaches) and (config := kind.config_behind(decoupled_by)):
        return decoupler_in(config), ""
    try:
        return trusted(stored, path), ""
    except DataError:
        default = default_decoupler()
        return default, (
            f"{path} names a language model that is only loaded from a config that you give, with "
            f"--srd. Sentences are decoupled by {default['llm']['name']} instead."
        )


def read_config(config: Config | PathLike) -> Config:
    return config if isinstance(config, Config) else Config.fromfile(require_file(Path(config)))


def default_decoupler() -> dict[str, Any]:
    return decoupler_in(shipped("configs/_base_/srd.py"))


def decoupler_in(config: PathLike) -> dict[str, Any]:
    if not (decoupler := read_config(config).get("decoupler")):
        raise UserError(f"{config} defines no `decoupler`.")
    return decoupler


def build_decoupler(settings: dict[str, Any], device: str | None = None) -> Any:
    register_projects()
    llm = TASK_UTILS.module_dict.get(settings.get("llm", {}).get("type"))
    if device and llm and "device" in inspect.signature(llm).parameters:
        settings = {**settings, "llm": {**settings["llm"], "device": device}}
    try:
        return TASK_UTILS.build(settings)
    except (TypeError, ValueError) as error:
        raise UserError(f"The decoupler's config is wrong: {error}") from None


def load_classifier(checkpoint: PathLike, device: str | None = None) -> Any:
    model = load_model(checkpoint, device=device).model
    if not isinstance(model, SentenceClassifier):
        raise UserError(f"{checkpoint} is neither a target classifier nor a ViewSRD.")
    return model
