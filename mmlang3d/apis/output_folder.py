"""The folder of one run's results. A hidden record in it says which files the run wrote."""

from __future__ import annotations

import hashlib
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from mmlang3d.io.text import read_json
from mmlang3d.utils.errors import DataError, UserError
from mmlang3d.utils.files import write_json

RESULT_FILE = "result.json"
PICTURE_FILES = ("scene.png", "scene.html", "scene_points.ply")
_RECORD = ".mmlang3d-results.json"
_REMEDY = "Choose another output folder, or move it."


class OutputFolder:
    """Refuses at once whatever would lose a file, or leave two runs' results side by side.

    Args:
        subfolders: one for each scan; or [""] for one scan, whose files go into ``root`` itself.
        names: the files that each scan will get.
        inputs: the files that the run reads.
    """

    def __init__(
        self, root: Path, subfolders: Sequence[str], names: Sequence[str], inputs: Sequence[Path]
    ) -> None:
        self._root, self._folders = root, [root / name for name in subfolders]
        self._names, self._inputs = names, {path.resolve() for path in inputs}
        self._is_cleared = False
        self._check_no_other_run()
        for folder in self._folders:
            self._earlier_files(folder)

    @contextmanager
    def writing(self, subfolder: str) -> Iterator[Path]:
        """Yield an empty folder, whose files become that scan's if the block ends well."""
        folder = self._root / subfolder
        self._root.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=self._root) as scratch:
            yield Path(scratch)
            self._clear()
            files = {name: _digest(Path(scratch, name)) for name in self._names}
            record = {"format_version": 1, "is_one_of_several": bool(subfolder), "files": files}
            write_json(folder / _RECORD, record)
            for name in files:
                Path(scratch, name).replace(folder / name)

    def _clear(self) -> None:
        """Only once there is a new result, so that a run that fails takes nothing away."""
        if not self._is_cleared:
            for path in [path for folder in self._folders for path in self._earlier_files(folder)]:
                path.unlink()
        self._is_cleared = True

    def _check_no_other_run(self) -> None:
        """A subfolder that was itself named as an output folder is a run of its own."""
        parts = (path.parent for path in self._root.glob(f"*/{_RECORD}"))
        used = [self._root, *(folder for folder in parts if _record(folder)[1])]
        for folder in sorted(set(used) - set(self._folders)):
            if (folder / _RECORD).exists() and (folder / RESULT_FILE).exists():
                raise UserError(
                    f"{folder / RESULT_FILE} is of an earlier run on other scans, and an output "
                    f"folder holds one run's results. {_REMEDY}"
                )

    def _earlier_files(self, folder: Path) -> list[Path]:
        """The files that must go, once each is known to be as an earlier run left it."""
        digests, _ = _record(folder)
        names = [name for name in (RESULT_FILE, *PICTURE_FILES) if name in (*self._names, *digests)]
        found = [folder / name for name in names if (folder / name).exists()]
        for path in found:
            if path.resolve() in self._inputs:
                raise UserError(f"{path} is an input, and would be overwritten. {_REMEDY}")
            if not path.is_file() or _digest(path) != digests.get(path.name):
                raise UserError(
                    f"{path} has been changed, or is not known to be an earlier result, so it is "
                    f"left as it is. {_REMEDY}"
                )
        return found


def _record(folder: Path) -> tuple[dict[str, str], bool]:
    """Each file's digest by its name, and whether the scan was one of several."""
    try:
        record = read_json(folder / _RECORD)
        return dict(record["files"]), bool(record["is_one_of_several"])
    except (FileNotFoundError, DataError, LookupError, TypeError, ValueError):
        return {}, False


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
