"""Run the package's own tools as a user would, each in its own process."""

from __future__ import annotations

import io
import multiprocessing
import os
import runpy
import shlex
import sys
import warnings
from pathlib import Path

from mmlang3d.utils.errors import UserError
from mmlang3d.utils.files import shipped

# Otherwise glibc returns each large tensor's pages to the system, and faults them in again.
_KEEP_FREED_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**30)}
# Importing these takes ten seconds. One process does it, and each tool starts as a copy of that.
_PRELOADED = ["mmlang3d.plugin", "mmlang3d.apis.grounding"]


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
    child = context.Process(
        target=_run_script, args=(folder.absolute(), words, tool in ("train", "test"))
    )
    child.start()
    child.join()
    if child.exitcode:
        raise UserError(f"tools/{tool}.py failed; its error is above.")


def _run_script(folder: Path, words: list[str], only_progress: bool) -> None:
    multiprocessing.set_start_method("fork", force=True)  # as in a process started by hand
    warnings.simplefilter("ignore")
    os.chdir(folder)
    os.environ["MMLANG3D_DATA"] = "data"
    sys.argv = words
    if only_progress:
        sys.stdout = _ProgressOnly()
    runpy.run_path(words[0], run_name="__main__")


class _ProgressOnly(io.StringIO):
    """Lets through mmengine's lines of progress. The work folder's log keeps the rest."""

    def write(self, text: str) -> int:
        if "eta:" in text:
            print(text.rpartition(" - ")[2], end="", file=sys.__stdout__, flush=True)
        return len(text)
