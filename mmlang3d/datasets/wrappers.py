"""Look through mmengine's dataset wrappers."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from mmengine.dataset import BaseDataset


@runtime_checkable
class _JoinsDatasets(Protocol):
    datasets: list[Any]


@runtime_checkable
class _WrapsDataset(Protocol):
    dataset: Any


@runtime_checkable
class _HasMetainfo(Protocol):
    metainfo: dict[str, Any]


def inner_datasets(dataset: Any) -> list[Any]:
    """The datasets that hold the samples, in order."""
    if isinstance(dataset, _JoinsDatasets):
        return [inner for part in dataset.datasets for inner in inner_datasets(part)]
    return inner_datasets(dataset.dataset) if isinstance(dataset, _WrapsDataset) else [dataset]


def data_roots(dataset: Any) -> list[Path | None]:
    """That of each inner dataset; None where it has none."""
    parts = inner_datasets(dataset)
    return [
        Path(p.data_root) if isinstance(p, BaseDataset) and p.data_root else None for p in parts
    ]


def metainfo_of(dataset: Any) -> dict[str, Any]:
    return dataset.metainfo if isinstance(dataset, _HasMetainfo) else {}
