"""Pretrained models from the Hugging Face hub, or from a folder."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .errors import MissingDataError


def load_pretrained(loader: Any, name: str, **options: Any) -> Any:
    """``loader.from_pretrained``, quietly, and without running code that comes with the model."""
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
