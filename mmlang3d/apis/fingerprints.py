"""Checksums by which a run knows that it would only give an earlier result again."""

from __future__ import annotations

import hashlib
import pickle
from types import SimpleNamespace
from typing import Any

import torch

from .loading import LoadedModel

_PLAIN = bool | int | float | str | tuple | list | dict


def fingerprint(content: Any) -> str:
    """Of anything that can be pickled. Equal things may differ in it, but no others share it."""
    digest = hashlib.sha256()
    pickler = pickle.Pickler(SimpleNamespace(write=digest.update), protocol=5)
    pickler.fast = True  # or else it would matter which equal strings are one object
    pickler.dump(content)
    return digest.hexdigest()


def given_options(options: dict[str, Any]) -> list[tuple[str, Any]]:
    """The same whatever their order, and whether one is None or left out."""
    return sorted(pair for pair in options.items() if pair[1] is not None)


def loaded_fingerprint(loaded: LoadedModel) -> str:
    """Of its model, and of how that is run."""
    how = (loaded.name, loaded.pipeline, loaded.decoupler, loaded.classes, loaded.inference)
    return fingerprint((repr(how), model_fingerprint(loaded.model)))


def model_fingerprint(model: Any) -> str:
    """Of its weights and its parts' settings as they are now, since a program may change both."""
    parts = [
        repr((type(part), [pair for pair in vars(part).items() if _is_setting(*pair)]))
        for part in model.modules()
    ]
    weights = [
        fingerprint(value.cpu().flatten().view(torch.uint8).numpy())
        for value in model.state_dict().values()
        if torch.is_tensor(value)
    ]
    return fingerprint((parts, weights))


def _is_setting(name: str, value: Any) -> bool:
    return not name.startswith("_") and isinstance(value, _PLAIN)
