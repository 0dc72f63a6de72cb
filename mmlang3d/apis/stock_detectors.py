"""MMDetection3D's own indoor detectors, given a scan of ours."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import mmdet3d
import numpy as np
from mmdet3d.structures import get_box_type
from mmengine import load
from mmengine.dataset import Compose

from mmlang3d.structures import Scan
from mmlang3d.utils.errors import UserError

# A scan of ours is aligned already, and is read once, as it is.
_SKIPPED_STEPS = (
    "GlobalAlignment",
    "MultiScaleFlipAug3D",
    "GlobalRotScaleTrans",
    "RandomFlip3D",
    "LoadAnnotations3D",
)


@cache
def stock_models() -> dict[str, tuple[Path, str]]:
    """By its name in MMDetection3D's model index, each model's config and the URL of its
    weights."""
    package = Path(mmdet3d.__file__).parent
    root = package / ".mim" if (package / ".mim").is_dir() else package.parent
    models = {}
    for metafile in load(root / "model-index.yml")["Import"]:
        for model in load(root / metafile)["Models"] if (root / metafile).is_file() else ():
            if isinstance(model.get("Weights"), str):
                for name in (model["Name"].removesuffix(".py"), Path(model["Config"]).stem):
                    models[name] = (root / model["Config"], model["Weights"])
    return models


class StockPipeline:
    """A stock test pipeline that takes ``{"scan": scan}``, as ours do."""

    def __init__(self, steps: Sequence[dict[str, Any]], place: object) -> None:
        steps = list(_flattened(copy.deepcopy(steps)))
        load_step = steps[0]
        if load_step.get("coord_type") != "DEPTH" or load_step.get("load_dim", 6) != 6:
            raise UserError(
                f"{place} is not an indoor detector: it does not read rooms as xyz and colour."
            )
        if any("Image" in step["type"] for step in steps):
            raise UserError(f"{place} needs camera images as well as points, and a scan has none.")
        load_step["type"] = "LoadPointsFromDict"  # which leaves the choice of columns to us
        used = load_step.get("use_dim", 3)
        self.columns = list(range(used) if isinstance(used, int) else used)
        self.steps = Compose([step for step in steps if step["type"] not in _SKIPPED_STEPS])

    def __call__(self, results: dict[str, Any]) -> dict[str, Any]:
        scan: Scan = results["scan"]
        box_type, box_mode = get_box_type("Depth")
        points = np.hstack([scan.points, scan.colors]).astype(np.float32)[:, self.columns]
        with _fixed_draws():
            return self.steps({"points": points, "box_type_3d": box_type, "box_mode_3d": box_mode})


def reads_stock_points(steps: Sequence[dict[str, Any]]) -> bool:
    return bool(steps) and steps[0]["type"] == "LoadPointsFromFile"


def _flattened(steps: Sequence[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    for step in steps:
        yield step
        yield from _flattened(step.get("transforms", ()))


@contextmanager
def _fixed_draws() -> Iterator[None]:
    """Stock steps draw points from NumPy's global generator. The same scan should give the same."""
    state = np.random.get_state()
    np.random.seed(0)
    try:
        yield
    finally:
        np.random.set_state(state)
