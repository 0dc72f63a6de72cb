"""Work over many items in several processes."""

from __future__ import annotations

import multiprocessing
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any, TypeVar

from .errors import UserError

Item = TypeVar("Item")
Result = TypeVar("Result")

_inherited: dict[str, Any] = {}  # in a fork, the function that it runs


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


def map_in_forks(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    workers: int,
    prepare: Callable[[], None],
) -> Iterator[Result]:
    """Results in the order of ``items``, from copies of this process that each use one core.

    So ``function`` may hold a loaded model, and is never pickled. ``prepare`` runs in each copy.
    """
    workers = min(workers, len(items))
    if workers <= 1 or multiprocessing.current_process().daemon:  # which may have no children
        yield from map(function, items)
        return
    context = multiprocessing.get_context("fork")
    pool = ProcessPoolExecutor(workers, context, _start_fork, (function, prepare))
    try:
        yield from pool.map(_call_inherited, items)
    except BrokenProcessPool:
        raise UserError(
            f"One of {workers} workers was killed, perhaps for lack of memory. Try fewer --workers."
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start_fork(function: Callable[[Any], Any], prepare: Callable[[], None]) -> None:
    from threadpoolctl import threadpool_limits

    _end_with_parent()
    threadpool_limits(1)
    prepare()
    _inherited["function"] = function


def _call_inherited(item: Any) -> Any:
    return _inherited["function"](item)


def _end_with_parent() -> None:
    """A killed parent cannot stop its workers, so each watches for that itself."""
    parent = multiprocessing.parent_process()
    assert parent is not None

    def watch() -> None:
        parent.join()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
