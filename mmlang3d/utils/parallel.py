"""Work over many items in several processes."""

from __future__ import annotations

import multiprocessing
import os
import threading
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
    pool = ProcessPoolExecutor(workers, initializer=_end_with_parent)
    try:
        return list(tqdm(pool.map(function, items), **progress))
    finally:
        pool.shutdown(cancel_futures=True)  # so that Ctrl-C does not wait for the whole queue


def _end_with_parent() -> None:
    """A killed parent cannot stop its workers, so each watches for that itself."""
    parent = multiprocessing.parent_process()
    assert parent is not None

    def watch() -> None:
        parent.join()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
