"""Importing this registers every shared part in MMDetection3D's registries."""

from . import engine, models
from .datasets import (
    augmentation,
    grounding_datasets,
    grounding_transforms,
    loading,
    scene_datasets,
)
from .evaluation import grounding_metric, metrics
from .visualization import visualizer

__all__ = [
    "augmentation",
    "engine",
    "grounding_datasets",
    "grounding_metric",
    "grounding_transforms",
    "loading",
    "metrics",
    "models",
    "scene_datasets",
    "visualizer",
]
