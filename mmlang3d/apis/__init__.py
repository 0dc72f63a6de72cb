"""Whole tasks. They reach the models only through configs and registries."""

from mmlang3d.utils.lazy import lazy_exports

__getattr__, __all__ = lazy_exports(
    __name__,
    {
        ".captioning": ["CaptionInferencer"],
        ".grounding": ["GroundingInferencer"],
        ".loading": ["load_model"],
    },
)
