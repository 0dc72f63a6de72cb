"""Pretrained models from the Hugging Face hub, or from a folder."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .errors import DataError, MissingDataError, abridged


def load_pretrained(loader: Any, name: str, **options: Any) -> Any:
    """``loader.from_pretrained``, quietly, and without running code that comes with the model.

    A model whose file lacks any of its weights is refused: transformers would leave those random.
    """
    if "Model" not in loader.__name__:
        return _load(loader, name, **options)
    options |= {"output_loading_info": True, "ignore_mismatched_sizes": True}
    model, report = _load(loader, name, **options)
    reshaped = [key if isinstance(key, str) else key[0] for key in report["mismatched_keys"]]
    # Many files have no pooler, and nothing of ours reads one.
    unfit = [key for key in (*report["missing_keys"], *reshaped) if "pooler." not in key]
    if unfit:
        others = sorted(report["unexpected_keys"])
        raise DataError(
            f"The weights of {name!r} do not fit a {type(model).__name__}: they lack, or have "
            f"another shape for, {abridged(sorted(unfit), 3)}."
            + (f" Their own keys include {others[0]}." if others else "")
        )
    return model


def _load(loader: Any, name: str, **options: Any) -> Any:
    # Otherwise a model on a GPU fetches kernels from the hub, and fails offline.
    os.environ.setdefault("USE_HUB_KERNELS", "NO")
    try:
        with quiet_transformers():
            return loader.from_pretrained(name, trust_remote_code=False, **options)
    except (OSError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise MissingDataError(
            f"Cannot load {name!r}, either as a folder or from the Hugging Face hub: {cause}"
        ) from None


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """Otherwise it would list every layer that we cut on purpose."""
    from transformers.utils import logging

    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()
