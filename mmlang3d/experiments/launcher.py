"""Start the standard training and testing scripts, each in a process of its own."""

from __future__ import annotations

import multiprocessing
import os
import runpy
import subprocess
import sys
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import IO

from mmengine.device import get_device

from mmlang3d.utils.files import shipped

# Importing these takes longer than a small run. One process does it, and each script is its copy.
_PRELOADED = ["mmlang3d.plugin", "mmdet3d.apis", "transformers.modeling_utils"]


@dataclass(frozen=True)
class Launcher:
    """One process; or ``gpus`` processes, which Slurm starts if there is a ``partition``."""

    gpus: int | None = None
    partition: str | None = None

    def train(self, config: str, folder: str) -> list[str]:
        if self.partition:
            return [*self._script("slurm_train.sh"), self.partition, "ablate", config, folder]
        if self.gpus:
            return [*self._script("dist_train.sh"), config, str(self.gpus), "--work-dir", folder]
        return [*self._script("train.py"), config, "--work-dir", folder]

    def test(self, config: str, weights: str, folder: str) -> list[str]:
        if self.partition:
            words = [*self._script("slurm_test.sh"), self.partition, "ablate", config, weights]
        elif self.gpus:
            words = [*self._script("dist_test.sh"), config, weights, str(self.gpus)]
        else:
            words = [*self._script("test.py"), config, weights]
        return [*words, "--work-dir", folder]

    def run(self, command: list[str], console: IO[str]) -> int:
        """The exit status. The command's output goes to ``console``, whose lock it inherits."""
        environment = self.environment()
        if self.gpus or self.partition or get_device() != "cpu":  # a copy cannot use CUDA
            return subprocess.run(
                command, stdout=console, stderr=console, env=environment
            ).returncode
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(_PRELOADED)
        with Connection(os.dup(console.fileno())) as file:  # so that it can pass to a new process
            child = context.Process(target=_run_script, args=(command[1:], environment, file))
            child.start()
        child.join()
        return child.exitcode or 0

    def environment(self) -> dict[str, str]:
        """The scripts find a config's ``custom_imports`` in the current folder too."""
        tasks = {"GPUS": str(self.gpus)} if self.gpus else {}
        path = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), os.getcwd()]))
        return {"PYTHON": sys.executable, **os.environ, **tasks, "PYTHONPATH": path}

    def _script(self, name: str) -> list[str]:
        return [sys.executable if name.endswith(".py") else "bash", str(shipped(f"tools/{name}"))]


def _run_script(words: list[str], environment: dict[str, str], console: Connection) -> None:
    multiprocessing.set_start_method("fork", force=True)  # as in a process started by hand
    for stream in (1, 2):
        os.dup2(console.fileno(), stream)
    os.environ.clear()
    os.environ.update(environment)
    sys.path.append(os.getcwd())
    sys.argv = words
    runpy.run_path(words[0], run_name="__main__")
