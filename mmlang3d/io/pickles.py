"""Pickles and torch's files that hold arrays, read without torch and without running their code."""

from __future__ import annotations

import pickle
import zipfile
from collections import OrderedDict
from pathlib import Path
from typing import IO, Any

import numpy as np

from mmlang3d.utils.errors import DataError, UserError
from mmlang3d.utils.limits import check_limit

from .text import require_scan_file

_PLAIN_DATA = {
    ("__builtin__", "bytes"),
    ("_codecs", "encode"),
    ("numpy", "dtype"),
    ("numpy", "ndarray"),
    ("numpy.core.multiarray", "_reconstruct"),
    ("numpy.core.multiarray", "scalar"),
    ("numpy.core.numeric", "_frombuffer"),
}
_STORAGE_TYPES = {
    "DoubleStorage": "<f8",
    "FloatStorage": "<f4",
    "HalfStorage": "<f2",
    "LongStorage": "<i8",
    "IntStorage": "<i4",
    "ShortStorage": "<i2",
    "CharStorage": "i1",
    "ByteStorage": "u1",
    "BoolStorage": "?",
}
_OLD_TORCH_HEADERS = 3  # pickles that precede the content: a magic number, a version, the system


def _tensor(
    storage: np.ndarray, offset: int, shape: tuple[int, ...], strides: tuple[int, ...], *_: Any
) -> np.ndarray:
    size = storage.itemsize
    check_limit(size * np.prod(shape, dtype=float), "bytes of scan", "a tensor")
    return np.ndarray(shape, storage.dtype, storage, offset * size, [size * n for n in strides])


_STAND_INS = {
    ("collections", "OrderedDict"): OrderedDict,
    ("torch._utils", "_rebuild_tensor_v2"): _tensor,
    ("trimesh.caching", "TrackedArray"): np.ndarray,
    **{("torch", name): np.dtype(code) for name, code in _STORAGE_TYPES.items()},
}


class _ArraysOnlyUnpickler(pickle.Unpickler):
    """Builds plain data and NumPy arrays; a file that names anything else runs nothing."""

    def __init__(self, stream: IO[bytes], storages: zipfile.Path | None = None) -> None:
        super().__init__(stream)
        self.storages = storages

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) in _STAND_INS:
            return _STAND_INS[module, name]
        module = module.replace("numpy._core", "numpy.core")  # as NumPy 2 spells it
        if (module, name) not in _PLAIN_DATA:
            raise pickle.UnpicklingError(f"it would run {module}.{name}")
        return super().find_class(module, name)

    def persistent_load(self, saved_id: Any) -> np.ndarray:
        if self.storages is None:
            raise pickle.UnpicklingError("it holds tensors in the format of torch before 1.6")
        _, dtype, key, *_ = saved_id
        return np.frombuffer(bytearray((self.storages / key).read_bytes()), dtype)


def read_pickle(path: Path) -> Any:
    """Plain data and arrays, from a ``.pkl``, or from a ``.pth`` that ``torch.save`` wrote.

    Tensors become NumPy arrays.
    """
    try:
        with require_scan_file(path).open("rb") as stream:
            is_zip = stream.read(2) == b"PK"
            stream.seek(0)
            if is_zip:
                return _read_torch_zip(stream, path)
            for _ in range(0 if path.suffix == ".pkl" else _OLD_TORCH_HEADERS):
                _ArraysOnlyUnpickler(stream).load()
            return _ArraysOnlyUnpickler(stream).load()
    except (UserError, PermissionError):
        raise
    except Exception as error:  # a damaged pickle can raise nearly anything
        raise DataError(f"{path}: damaged, or more than arrays and plain data: {error}") from None


def _read_torch_zip(stream: IO[bytes], path: Path) -> Any:
    with zipfile.ZipFile(stream) as archive:
        check_limit(sum(item.file_size for item in archive.infolist()), "bytes of scan", path)
        folder = archive.namelist()[0].partition("/")[0]
        with archive.open(f"{folder}/data.pkl") as member:
            return _ArraysOnlyUnpickler(member, zipfile.Path(archive, f"{folder}/data/")).load()
