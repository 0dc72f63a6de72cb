"""Work over many items in several processes."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def map_with_progress(
    function: Callable[[Item], Result], items: Sequence[Item], workers: int | None, title: str
) -> list[Result]:
    """Results in the order of ``items``. ``workers=None`` uses every core."""
    from tqdm import tqdm  # late: set-up imports this module in an incomplete environment

    workers = min(workers or usable_cores(), len(items))
    progress = {"total": len(items), "desc": title, "unit": "scan", "mininterval": 1}
    if workers <= 1:
        return list(tqdm(map(function, items), **progress))
    pool = ProcessPoolExecutor(workers)
    try:
        return list(tqdm(pool.map(function, items), **progress))
    finally:
        pool.shutdown(cancel_futures=True)  # so that Ctrl-C does not wait for the whole queue
