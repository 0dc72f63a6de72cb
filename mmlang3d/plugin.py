"""Importing this registers every shared part in MMDetection3D's registries."""

from mmlang3d import engine, models
from mmlang3d.compat.external_configs import serve_our_configs
from mmlang3d.datasets import grounding_datasets, scene_datasets
from mmlang3d.datasets.transforms import augmentation, imitation, loading
from mmlang3d.datasets.transforms import grounding as grounding_transforms
from mmlang3d.evaluation import metrics
from mmlang3d.evaluation.metrics import grounding as grounding_metric
from mmlang3d.utils.files import shipped
from mmlang3d.visualization import visualizer

serve_our_configs(shipped)

__all__ = [
    "augmentation",
    "engine",
    "grounding_datasets",
    "grounding_metric",
    "grounding_transforms",
    "imitation",
    "loading",
    "metrics",
    "models",
    "scene_datasets",
    "visualizer",
]
