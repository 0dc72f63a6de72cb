"""Run the package's own tools as a user would, each in its own process."""

from __future__ import annotations

import io
import multiprocessing
import os
import runpy
import shlex
import sys
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path

from mmlang3d.utils.errors import UserError
from mmlang3d.utils.files import shipped

# Otherwise glibc returns each large tensor's pages to the system, and faults them in again.
_KEEP_FREED_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**30)}
# Importing these takes ten seconds. One process does it, and each tool starts as a copy of that.
_PRELOADED = ["mmlang3d.plugin", "mmlang3d.apis"]


def run_tool_in(folder: Path, tool: str, *parts: str | Path) -> None:
    """A path is one argument, and a string is split as a shell would.

    The tool runs inside ``folder``, because --cfg-options mangles paths with spaces or commas.
    """
    words = [str(shipped(f"tools/{tool}.py"))]
    for part in parts:
        words += [str(part)] if isinstance(part, Path) else shlex.split(part)
    print(f"\n$ python {shlex.join(words)}", flush=True)
    for name, value in _KEEP_FREED_MEMORY.items():
        os.environ.setdefault(name, value)
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(_PRELOADED)
    label = sys.stdout.label if isinstance(sys.stdout, _LabelledLines) else ""
    child = context.Process(
        target=_run_script, args=(folder.absolute(), words, label, tool in ("train", "test"))
    )
    child.start()
    child.join()
    if child.exitcode:
        raise UserError(f"tools/{tool}.py failed; its error is above.")


def run_side_by_side(jobs: Mapping[str, Callable[[], None]], threads: int) -> None:
    """Run named jobs at once. One that fails does not stop the others.

    Args:
        jobs: each must be picklable. The lines that it and its tools print start with its name.
        threads: how many their tools share. With fewer threads than jobs, the jobs take turns.
    """
    if not 1 < len(jobs) <= threads:
        for job in jobs.values():
            job()
        return
    sys.stdout.flush()
    width, share = max(map(len, jobs)), threads // len(jobs)
    context = multiprocessing.get_context("forkserver")
    children = {
        name: context.Process(target=_run_job, args=(job, f"{name:<{width}} | ", share))
        for name, job in jobs.items()
    }
    for child in children.values():
        child.start()
    for child in children.values():
        child.join()
    if failed := [name for name, child in children.items() if child.exitcode]:
        raise UserError(f"{' and '.join(failed)} failed; the error is above.")


def _run_job(job: Callable[[], None], label: str, threads: int) -> None:
    os.environ["OMP_NUM_THREADS"] = str(threads)  # its tools start from a new process, with this
    sys.stdout = _LabelledLines(label)
    try:
        job()
    except UserError as error:
        sys.exit(f"{label}{error}")


def _run_script(folder: Path, words: list[str], label: str, only_progress: bool) -> None:
    multiprocessing.set_start_method("fork", force=True)  # as in a process started by hand
    warnings.simplefilter("ignore")
    os.chdir(folder)
    os.environ["MMLANG3D_DATA"] = "data"
    sys.argv = words
    if label or only_progress:
        sys.stdout = (_ProgressOnly if only_progress else _LabelledLines)(label)
    runpy.run_path(words[0], run_name="__main__")


class _LabelledLines(io.StringIO):
    """Prints whole lines only, so that those of two processes never run together."""

    def __init__(self, label: str) -> None:
        super().__init__()
        self.label, self._unfinished = label, ""

    def write(self, text: str) -> int:
        *lines, self._unfinished = (self._unfinished + text).split("\n")
        labelled = "".join(f"{self.label}{line}\n" for line in lines)
        print(labelled, end="", file=sys.__stdout__, flush=True)
        return len(text)


class _ProgressOnly(_LabelledLines):
    """Lets through mmengine's lines of progress. The work folder's log keeps the rest."""

    def write(self, text: str) -> int:
        if "eta:" in text:
            super().write(text.rpartition(" - ")[2])
        return len(text)
