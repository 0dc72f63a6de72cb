"""Read another project's checkpoint without running its code, and rename its tensors."""

from __future__ import annotations

import pickle
import re
import tarfile
import types
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from mmlang3d.io.text import require_file
from mmlang3d.utils.errors import DataError

# A pattern, and what replaces it; None drops the tensor. All rules apply, in order.
Rules = Sequence[tuple[str, str | None]]

# Names that PointNet++ and torch's transformer layers have in both peers.
SHARED_RULES: Rules = [
    (r"\.layer0\.conv\.", ".first."),
    (r"\.layer1\.conv\.", ".rest.0."),
    (r"\.layer2\.conv\.", ".rest.1."),
    (r"\.layer(\d)\.bn\.bn\.", r".norms.\1."),
    (r"\.multihead_attn\.", ".cross_attention."),
    (r"\.self_attn\.", ".self_attention."),
    (r"\.out_proj\.", ".output."),
]
_TENSOR_PARTS = re.compile(
    r"collections\.OrderedDict|torch\._utils\._rebuild_(tensor_v2|parameter)|torch\.Size"
)


class _Placeholder(dict):
    """Stands for any object that is not a tensor, such as the run's arguments. It does nothing."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        pass

    def __setstate__(self, state: Any) -> None:
        pass


class _TensorsOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return (
            super().find_class(module, name)
            if _TENSOR_PARTS.fullmatch(f"{module}.{name}")
            else _Placeholder
        )


def read_peer_weights(path: Path) -> dict[str, Tensor]:
    """The tensors under the file's ``model`` key, or else at its top."""
    loader = types.ModuleType("tensors_only")
    vars(loader).update(
        Unpickler=_TensorsOnly, load=lambda file, **options: _TensorsOnly(file, **options).load()
    )
    with require_file(path).open("rb") as stream:
        start = stream.read(2)
        stream.seek(0)
        try:
            # torch would hand a tar or TorchScript archive to loaders other than ours.
            if tarfile.is_tarfile(path) or (start == b"PK" and _is_torchscript(path)):
                raise ValueError("it is an archive of another kind; unpack it first")
            content = torch.load(stream, "cpu", pickle_module=loader, weights_only=False)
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


def _is_torchscript(path: Path) -> bool:
    with zipfile.ZipFile(path) as archive:
        return any(name.endswith("constants.pkl") for name in archive.namelist())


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
