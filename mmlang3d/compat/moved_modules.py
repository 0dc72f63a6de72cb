"""Import paths of earlier releases, served from where their modules are now."""

from __future__ import annotations

import sys
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_PREFIX = "mmlang3d."
# Old path to new. A module that was split lists each of its parts.
MOVED = {
    "cli": ["commands.cli"],
    "datasets.augmentation": ["datasets.transforms.augmentation"],
    "datasets.convert": ["io.convert"],
    "datasets.descriptions": ["io.descriptions"],
    "datasets.grounding_protocol": ["structures.grounding_protocol"],
    "datasets.grounding_transforms": ["datasets.transforms.grounding"],
    "datasets.loading": ["datasets.transforms.loading"],
    "datasets.mentions": ["language.mentions"],
    "datasets.own_scan": ["io.own_scan"],
    "datasets.readers": ["io"],
    "datasets.readers.arrays": ["io.arrays"],
    "datasets.readers.boxes": ["io.boxes"],
    "datasets.readers.clouds": ["io.clouds"],
    "datasets.readers.geometry": ["io.geometry"],
    "datasets.readers.mesh": ["io.mesh"],
    "datasets.readers.metadata": ["io.metadata"],
    "datasets.readers.references": ["io.references"],
    "datasets.readers.scannet": ["io.scannet"],
    "datasets.readers.tables": ["io.tables"],
    "datasets.readers.text": ["io.text"],
    "datasets.rooms": ["synthetic"],
    "datasets.rooms.export": ["synthetic.simple.export", "synthetic.data_root"],
    "datasets.rooms.furniture": ["synthetic.simple.furniture"],
    "datasets.rooms.layout": ["synthetic.simple.layout"],
    "datasets.rooms.scanner": ["synthetic.simple.scanner"],
    "datasets.rooms.sentences": ["synthetic.simple.sentences"],
    "datasets.rooms.shapes": ["synthetic.simple.shapes"],
    "datasets.scans": ["io.scans"],
    "datasets.sentence_cache": ["language.sentence_cache"],
    "datasets.store": ["io.store"],
    "engine.checkpoints": ["zoo.checkpoints", "zoo.format"],
    "engine.settings": ["zoo.settings"],
    "environment": ["commands.environment"],
    "environment.doctor": ["commands.environment.doctor"],
    "environment.install": ["commands.environment.install"],
    "environment.mmcv_build": ["commands.environment.mmcv_build"],
    "environment.probe": ["commands.environment.probe"],
    "errors": ["utils.errors"],
    "evaluation.captioning": ["evaluation.functional.captioning"],
    "evaluation.detection": ["evaluation.functional.detection", "structures.boxes"],
    "evaluation.export": ["evaluation.submissions.export"],
    "evaluation.grounding": ["evaluation.functional.grounding", "evaluation.submissions.grounding"],
    "evaluation.grounding_metric": ["evaluation.metrics.grounding"],
    "evaluation.meteor": ["evaluation.functional.meteor"],
    "evaluation.submission": ["evaluation.submissions.captioning"],
    "files": ["utils.files"],
    "hub": ["utils.hub"],
    "limits": ["utils.limits"],
    "ops.attention_cpu": ["ops.attention.cpu"],
    "ops.attention_fused": ["ops.attention.fused"],
    "ops.attention_problem": ["ops.attention.problem"],
    "ops.attention_reference": ["ops.attention.reference"],
    "ops.lorentz": ["ops.attention.lorentz"],
    "ops.mmcv_forms": ["ops.points.mmcv_forms"],
    "ops.neighbors": ["ops.attention.neighbors"],
    "ops.oblique": ["ops.attention.oblique"],
    "ops.points_kernels": ["ops.points.kernels"],
    "ops.points_reference": ["ops.points.reference"],
    "ops.triton_kernels": [
        "ops.attention.triton_kernels",
        "ops.points.triton_kernels",
        "ops.triton_launch",
    ],
    "ops.triton_kernels.attention": ["ops.attention.triton_kernels.kernel"],
    "ops.triton_kernels.clusters": ["ops.attention.triton_kernels.clusters"],
    "ops.triton_kernels.launch": [
        "ops.attention.triton_kernels.launch",
        "ops.points.triton_kernels",
        "ops.triton_launch",
    ],
    "ops.triton_kernels.pairs": ["ops.attention.triton_kernels.pairs"],
    "ops.triton_kernels.points": ["ops.points.triton_kernels"],
    "ops.triton_kernels.tiles": ["ops.attention.triton_kernels.tiles"],
    "parallel": ["utils.parallel"],
    "structures.depth_boxes": ["compat.depth_boxes"],
}


class _Forwarder(ModuleType):
    """Stands for a module that was split, or for a package whose modules went separate ways."""

    def __init__(self, name: str, parts: list[ModuleType]) -> None:
        super().__init__(name, parts[0].__doc__)
        self.__parts = parts

    def __getattr__(self, name: str) -> Any:
        if name == "__all__":
            return [name for name in dir(self) if not name.startswith("_")]
        for part in self.__parts:
            if name in vars(part):
                return vars(part)[name]
        return moved_attribute(self.__name__, name)

    def __dir__(self) -> list[str]:
        return sorted({name for part in self.__parts for name in vars(part)})


class _MovedModuleImporter(MetaPathFinder, Loader):
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if not name.startswith(_PREFIX) or name.removeprefix(_PREFIX) not in MOVED:
            return None
        is_package = any(f"{_PREFIX}{old}".startswith(f"{name}.") for old in MOVED)
        return ModuleSpec(name, self, is_package=is_package)

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _Forwarder(spec.name, _new_homes(spec.name))

    def exec_module(self, module: ModuleType) -> None:
        homes = _new_homes(module.__name__)
        if len(homes) == 1 and "__path__" not in vars(module):
            # The very same module, so that setting one of its attributes still has its effect.
            sys.modules[module.__name__] = homes[0]


def _new_homes(old_name: str) -> list[ModuleType]:
    return [import_module(_PREFIX + path) for path in MOVED[old_name.removeprefix(_PREFIX)]]


def serve_old_paths() -> None:
    # First, because a stale file of an earlier install must not win.
    sys.meta_path.insert(0, _MovedModuleImporter())


def moved_attribute(package: str, name: str) -> ModuleType:
    """For a package's ``__getattr__``: the module that its import once left as an attribute."""
    path = f"{package}.{name}"
    if path.removeprefix(_PREFIX) not in MOVED:
        raise AttributeError(f"module {package!r} has no attribute {name!r}")
    return import_module(path)
