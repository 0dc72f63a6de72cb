"""Checkpoints that mmengine's own runner wrote, such as that of a user's trained VoteNet."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from .tensor_files import PlainUnpickler, load_with

# What that runner pickles beside the weights: its log buffers with their methods, and its config.
_OF_THE_RUNNER = re.compile(
    r"mmengine\.(logging|config)\..*|numpy\.(ndarray|dtype|_?core\.multiarray\.\w+)|"
    r"(builtins|__builtin__)\.(getattr|bytes)"
)


class _Inert(dict[Any, Any]):
    """Takes the place of any object or function, and does nothing."""

    def __init__(self, *_: Any) -> None:
        super().__init__()

    def __setstate__(self, _: Any) -> None:
        pass


class _WithoutRunnerState(PlainUnpickler):
    def foreign(self, module: str, name: str) -> Any:
        is_known = _OF_THE_RUNNER.fullmatch(f"{module}.{name}")
        return _Inert if is_known else super().foreign(module, name)


def read_stock_checkpoint(path: Path) -> dict[str, Any]:
    """Its weights and class names. Nothing in it runs, and the state of its run is left out.

    Raises ``UnpicklingError`` if it holds more than that runner writes.
    """
    content = load_with(path, _WithoutRunnerState)
    meta = content.get("meta", {})
    classes = meta.get("dataset_meta", {}).get("classes") or meta.get("CLASSES")
    kept = {"dataset_meta": {"classes": tuple(classes)}} if classes else {}
    return {"state_dict": content["state_dict"], "meta": kept}
