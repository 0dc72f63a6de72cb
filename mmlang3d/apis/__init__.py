"""Whole tasks. They reach the models only through configs and registries."""

from importlib import import_module
from typing import Any

__all__ = ["CaptionInferencer", "GroundingInferencer", "load_model"]
_HOMES = dict(zip(__all__, ("captioning", "grounding", "loading"), strict=True))


def __getattr__(name: str) -> Any:
    """On first use, since they import all of MMDetection3D."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
