"""Importing this registers every shared part in MMDetection3D's registries."""

from importlib import import_module

from mmdet3d.registry import MODELS
from mmengine.registry import init_default_scope

from mmlang3d import engine, models
from mmlang3d.compat.external_configs import serve_our_configs
from mmlang3d.datasets import generated_layouts, grounding_datasets, scene_datasets, transforms
from mmlang3d.evaluation import metrics
from mmlang3d.evaluation.metrics import grounding as grounding_metric
from mmlang3d.utils.files import shipped
from mmlang3d.visualization import visualizer
from mmlang3d.zoo import pretrained

# Each project's model and module. No other shared code that runs a model names a project.
_PROJECTS = {
    "CAC": "mmlang3d.cac",
    "ViewSRD": "mmlang3d.viewsrd",
    "RuleBasedGrounder": "mmlang3d.zeroshot",
}

serve_our_configs(shipped)


def register_projects() -> None:
    """For a checkpoint that comes without a config, and so without ``custom_imports``."""
    for model, module in _PROJECTS.items():
        if model not in MODELS.module_dict:  # it may have been imported under another name
            import_module(module)
    init_default_scope("mmdet3d")


__all__ = [
    "engine",
    "generated_layouts",
    "grounding_datasets",
    "grounding_metric",
    "metrics",
    "models",
    "pretrained",
    "scene_datasets",
    "transforms",
    "visualizer",
]
