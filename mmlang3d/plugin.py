"""Importing this registers every shared part in MMDetection3D's registries."""

from . import engine, models
from .datasets import augmentation, loading, scene_datasets
from .evaluation import metrics

__all__ = ["augmentation", "engine", "loading", "metrics", "models", "scene_datasets"]
