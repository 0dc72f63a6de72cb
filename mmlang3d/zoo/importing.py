"""What the projects' importers share: read a baseline's weights, rename them, and write ours."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from mmdet3d.registry import MODELS
from mmengine import Config
from mmengine.registry import init_default_scope
from torch import Tensor

from mmlang3d.io.text import require_file
from mmlang3d.utils.errors import DataError, abridged
from mmlang3d.utils.files import shipped
from mmlang3d.utils.log import logger

from .format import check_weights_fit
from .packing import write_checkpoint
from .tensor_files import PlainUnpickler, load_with

# A pattern, and what replaces it; None drops the tensor. All rules apply, in order.
Rules = Sequence[tuple[str, str | None]]

# Names that PointNet++ and torch's transformer layers have in both baselines.
SHARED_RULES: Rules = [
    (r"\.layer0\.conv\.", ".first."),
    (r"\.layer1\.conv\.", ".rest.0."),
    (r"\.layer2\.conv\.", ".rest.1."),
    (r"\.layer(\d)\.bn\.bn\.", r".norms.\1."),
    (r"\.multihead_attn\.", ".cross_attention."),
    (r"\.self_attn\.", ".self_attention."),
    (r"\.out_proj\.", ".output."),
]


class _Placeholder(dict):
    """Stands for any object that is not a tensor, such as the run's arguments. It does nothing."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        pass

    def __setstate__(self, state: Any) -> None:
        pass


class _TensorsOnly(PlainUnpickler):
    def foreign(self, module: str, name: str) -> Any:
        return _Placeholder


def read_baseline_weights(path: Path) -> dict[str, Tensor]:
    """The tensors under the file's ``model`` key, or else at its top."""
    require_file(path)
    try:
        content = load_with(path, _TensorsOnly)
    except PermissionError:
        raise
    except Exception as error:  # a damaged file can raise nearly anything
        raise DataError(f"{path}: truncated, or not a checkpoint: {error!s:.200}") from None
    weights = content.get("model", content) if isinstance(content, dict) else None
    if (
        not isinstance(weights, dict)
        or not weights
        or not all(map(torch.is_tensor, weights.values()))
    ):
        raise DataError(f"{path}: holds no `model` of tensors")
    return {str(name).removeprefix("module."): value for name, value in weights.items()}


def renamed(weights: Mapping[str, Tensor], rules: Rules) -> dict[str, Tensor]:
    """Under our names, with 1 x 1 convolutions as linear maps, and attention's inputs split."""
    result = {}
    for name, value in weights.items():
        for pattern, replacement in rules:
            if replacement is None and re.search(pattern, name):
                break
            name = name if replacement is None else re.sub(pattern, replacement, name)
        else:
            layer, is_stacked, kind = name.partition(".in_proj_")
            if not is_stacked:
                result[name] = value.flatten(1) if value.ndim > 2 else value
                continue
            for part, third in zip(("query", "key", "value"), value.chunk(3), strict=True):
                result[f"{layer}.{part}.{kind}"] = third.clone()
            result.pop(f"{layer}.key.bias", None)  # softmax ignores it
    return result


def shipped_config(name: str) -> Config:
    return Config.fromfile(shipped(f"configs/{name}"))


def write_imported(
    weights: dict[str, Tensor], config: Config, classes: Sequence[str], path: Path, out: Path
) -> None:
    """Write a checkpoint of the config's model, once the weights from ``path`` fit it exactly."""
    init_default_scope("mmdet3d")
    model = MODELS.build(config.model)
    try:
        unused = model.load_state_dict(weights, strict=False).unexpected_keys
    except RuntimeError:
        unused = []  # a wrong shape, which the next check names
    check_weights_fit(model, weights, path)
    if unused:
        raise DataError(
            f"{path} is of a variant that we cannot load: it also has {abridged(unused, 3)}"
        )
    write_checkpoint(out, weights, config, {"dataset_meta": {"classes": list(classes)}})
    logger.info("%s: %d tensors from %s", out, len(weights), path)
