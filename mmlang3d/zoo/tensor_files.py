"""Read torch's files on any release of torch, without running code that they hold."""

from __future__ import annotations

import pickle
import re
import tarfile
import types
import zipfile
from pathlib import Path
from typing import Any

import torch
from packaging.version import Version

_PLAIN_DATA = re.compile(
    r"collections\.(OrderedDict|Counter)|(builtins|__builtin__)\.set|_codecs\.encode|"
    r"torch\._utils\._rebuild_(tensor_v2|parameter)|torch\.Size"
)


class PlainUnpickler(pickle.Unpickler):
    """Builds tensors and plain data. Anything else is :meth:`foreign`."""

    def find_class(self, module: str, name: str) -> Any:
        is_plain = _PLAIN_DATA.fullmatch(f"{module}.{name}")
        return super().find_class(module, name) if is_plain else self.foreign(module, name)

    def foreign(self, module: str, name: str) -> Any:
        raise pickle.UnpicklingError(f"it would run {module}.{name}")


def load_plain(path: Path) -> Any:
    """Onto the CPU. Raises ``UnpicklingError`` if it holds more than tensors and plain data."""
    if Version(torch.__version__).release < (2, 6):  # whose `weights_only` can be got round
        return load_with(path, PlainUnpickler)
    with path.open("rb") as stream:
        return torch.load(stream, "cpu", weights_only=True)


def load_with(path: Path, unpickler: type[PlainUnpickler]) -> Any:
    """Onto the CPU, with every pickle in the file read by ``unpickler``."""
    loader = types.ModuleType("plain_pickle")
    vars(loader).update(
        Unpickler=unpickler, load=lambda file, **options: unpickler(file, **options).load()
    )
    with path.open("rb") as stream:
        start = stream.read(2)
        stream.seek(0)
        # torch would hand a tar or TorchScript archive to loaders other than ours.
        if tarfile.is_tarfile(path) or (start == b"PK" and _is_torchscript(path)):
            raise pickle.UnpicklingError("it is an archive of another kind; unpack it first")
        return torch.load(stream, "cpu", pickle_module=loader, weights_only=False)


def _is_torchscript(path: Path) -> bool:
    with zipfile.ZipFile(path) as archive:
        return any(name.lower().endswith("constants.pkl") for name in archive.namelist())
