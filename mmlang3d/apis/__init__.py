"""What a program calls. It reaches the models only through configs and registries."""

from .captioning import CaptionInferencer
from .grounding import GroundingInferencer
from .loading import load_model

__all__ = ["CaptionInferencer", "GroundingInferencer", "load_model"]
