"""mmengine 0.10.7 removes an old checkpoint before it has written the new one."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mmengine.hooks import CheckpointHook


class LateRemovalCheckpointHook(CheckpointHook):
    file_backend: Any
    out_dir: str

    def _save_checkpoint(self, runner: Any) -> None:
        with self._removing_afterwards():
            super()._save_checkpoint(runner)

    def _save_best_checkpoint(self, runner: Any, metrics: dict[str, Any]) -> None:
        with self._removing_afterwards():
            super()._save_best_checkpoint(runner, metrics)

    @contextmanager
    def _removing_afterwards(self) -> Iterator[None]:
        backend = self.file_backend
        self.file_backend = held = _HeldRemovals(backend)
        try:
            yield
        finally:
            self.file_backend = backend
        rewritten = {self.last_ckpt, getattr(self, "best_ckpt_path", None)}
        for path in held.paths - rewritten:
            # A run that resumes from another folder knows that folder's best as its own.
            if Path(path).parent.resolve() == Path(self.out_dir).resolve():
                backend.remove(path)


class _HeldRemovals:
    """A file back end that notes removals, and passes all else on."""

    def __init__(self, backend: Any) -> None:
        self._backend = backend
        self.paths: set[str] = set()

    def remove(self, path: str) -> None:
        self.paths.add(path)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._backend, name)
