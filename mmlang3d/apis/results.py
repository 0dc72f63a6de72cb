"""One call of an inferencer, over one scan or many: what it runs, writes and returns."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from os import PathLike as OsPath
from pathlib import Path
from typing import Any, NamedTuple

import torch

from mmlang3d import __version__
from mmlang3d.explorer.pictures import picture_of
from mmlang3d.io.formats.ply import write_ply
from mmlang3d.io.saved_room import SUFFIX, check_room_replaceable, write_room
from mmlang3d.io.sources import ScanSource
from mmlang3d.io.text import read_json
from mmlang3d.structures.room import Answer, Room
from mmlang3d.utils.errors import UserError
from mmlang3d.utils.files import PathLike, check_writable, write_json
from mmlang3d.utils.log import logger
from mmlang3d.utils.parallel import map_in_forks, usable_cores
from mmlang3d.visualization.page import save_html

from .fingerprints import fingerprint
from .inputs import Scans, scan_sources
from .loading import LoadedModel
from .output_folder import PICTURE_FILES, RESULT_FILE, OutputFolder
from .result_format import (
    RESULT_VERSION,
    Json,
    data_samples,
    rankings_of,
    result_of,
    whole_form,
    written_form,
)


class Task(NamedTuple):
    """What an inferencer does with each scan.

    Attributes:
        work: from a source and what was read of it, the room, its answers and the models' warnings.
        settings: gives all else that the outcome depends on, as data that can be pickled.
        columns: how each source is read.
        needs_first: the first scan's work prepares that of the rest, as an LLM's replies do.
    """

    work: Callable[[ScanSource, Any], tuple[Room, Sequence[Answer], Sequence[str]]]
    settings: Callable[[], Any]
    columns: str | None
    needs_first: bool = False


class _Outcome(NamedTuple):
    """A scan's ``result``, or else its ``failure``. It ``is_new`` unless an earlier run left it."""

    result: Json | None
    is_new: bool = False
    failure: str = ""


class Results:
    """Runs one call. The arguments are those of that call."""

    def __init__(
        self,
        inputs: Scans,
        loaded: LoadedModel,
        out_dir: PathLike | None,
        pictures: bool,
        save: PathLike | None,
        boxes: object = None,
    ) -> None:
        self.sources, self._several = scan_sources(inputs)
        self._loaded, self._pictures = loaded, pictures
        paths = [source.path for source in self.sources]
        self._names = _folder_names(paths) if self._several else [""]
        self._out_dir, self._folder, self._job = Path(out_dir or ""), None, ""
        if out_dir:
            files = (RESULT_FILE, *(PICTURE_FILES if pictures else ()))
            read = [*paths, Path(boxes)] if isinstance(boxes, str | OsPath) else paths
            self._folder = OutputFolder(self._out_dir, self._names, files, read)
        self._saves = [Path(save, name and name + SUFFIX) for name in self._names] if save else []

    def run(self, task: Task, workers: int | None, as_samples: bool) -> dict[str, list[Any]]:
        """Among several scans, a bad one goes into ``failures`` and stops no other."""
        if workers is not None and workers < 1:
            raise UserError(f"workers must be positive, not {workers}")
        if self._several and self._folder:
            self._job = fingerprint((__version__, RESULT_VERSION, self._pictures, task.settings()))
        output: dict[str, list[Any]] = {"predictions": [], "visualization": [], "failures": []}
        failed, kept = [], 0
        try:
            for name, outcome in zip(self._names, self._outcomes(task, workers), strict=True):
                if outcome.result is None:
                    logger.error("%s", outcome.failure)
                    output["failures"].append(outcome.failure)
                    failed.append(name)
                    continue
                kept += not outcome.is_new
                result, classes = outcome.result, self._loaded.classes
                output["predictions"] += data_samples(result, classes) if as_samples else [result]
                if self._folder and self._pictures:
                    output["visualization"] += [self._out_dir / name / n for n in PICTURE_FILES[:2]]
        finally:
            if self._folder and output["predictions"]:  # a run that fails takes nothing away
                self._folder.drop_outdated(self._job, failed)
        if kept:
            logger.info("%d scan(s) were already done in %s, and were kept.", kept, self._out_dir)
        return output

    def _outcomes(self, task: Task, workers: int | None) -> Iterator[_Outcome]:
        one, numbers = partial(self._outcome, task), list(range(len(self.sources)))
        is_prepared = not task.needs_first
        while numbers and not is_prepared:
            yield (outcome := one(numbers.pop(0)))
            is_prepared = outcome.is_new
        # A GPU cannot be shared with a fork, and only Linux forks safely.
        may_fork = sys.platform == "linux" and not torch.cuda.is_initialized()
        count = (workers or usable_cores()) if may_fork else 1
        yield from map_in_forks(one, numbers, count, partial(torch.set_num_threads, 1))

    def _outcome(self, task: Task, number: int) -> _Outcome:
        try:
            return self._run_one(task, number)
        except (UserError, OSError) as error:
            if not self._several:
                raise
            return _Outcome(None, failure=str(error))

    def _run_one(self, task: Task, number: int) -> _Outcome:
        source, name = self.sources[number], self._names[number]
        save = self._saves[number] if self._saves else None
        points, run = source.read(task.columns), {"job": self._job}
        if self._folder and self._job:
            run["scan"] = fingerprint((source.path, points, save))
            record = self._folder.record_of_same(name, run)
            if record and (save is None or save.exists()):
                written = read_json(self._out_dir / name / RESULT_FILE)
                return _Outcome(whole_form(written, record["rankings"]))
        if save:
            check_savable(save, source.path)
        room, answers, notes = task.work(source, points)
        result = result_of(room, answers, self._loaded.name, notes)
        if save:
            write_room(room, save)
        if self._folder:
            facts = {**run, "rankings": rankings_of(result)} if self._job else run
            with self._folder.writing(name, facts) as folder:
                write_json(folder / RESULT_FILE, written_form(result), indent=1)
                if self._pictures:
                    _write_pictures(room, answers, folder)
        return _Outcome(result, is_new=True)


def check_savable(path: Path, scan: Path) -> None:
    """A run may replace only a room that another run left, and that nobody has corrected."""
    if path.resolve() == scan.resolve():
        raise UserError(f"{path} is the input, and would be overwritten. Choose another name.")
    check_writable(path)
    check_room_replaceable(path)


def _write_pictures(room: Room, answers: Sequence[Answer], folder: Path) -> None:
    from mmlang3d.visualization.still import save_png  # late: matplotlib is slow to import

    png, page, points = (folder / name for name in PICTURE_FILES)
    picture = picture_of(room, answers)
    save_png(picture, png)
    save_html(picture, page)
    write_ply(points, room.frame.to_input(room.scan.points), room.scan.colors)


def _folder_names(paths: list[Path]) -> list[str]:
    """Each scan's stem, lengthened where two would share a folder."""
    stems = Counter(path.stem for path in paths)
    names = [path.stem if stems[path.stem] == 1 else path.name for path in paths]
    counts = Counter(names)
    return [name if counts[name] == 1 else f"{name}-{n}" for n, name in enumerate(names)]
