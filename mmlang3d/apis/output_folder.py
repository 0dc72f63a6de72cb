"""The folder of one run's results. A hidden record in it says which files the run wrote."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from mmlang3d.io.text import read_json
from mmlang3d.utils.errors import DataError, UserError
from mmlang3d.utils.files import atomic_path, check_writable, file_digest, write_json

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
        check_writable(root / _RECORD)
        self._check_no_other_run()
        for folder in self._folders:
            self._earlier_files(folder)

    @contextmanager
    def writing(self, subfolder: str, facts: Mapping[str, Any]) -> Iterator[Path]:
        """Yield an empty folder, whose files become that scan's if the block ends well.

        ``facts`` go into its record. Among them, ``job`` stands for the run's settings.
        """
        folder = self._root / subfolder
        self._root.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=self._root) as scratch:
            yield Path(scratch)
            earlier = {path.name: file_digest(path) for path in self._earlier_files(folder)}
            files = {name: file_digest(Path(scratch, name)) for name in self._names}
            record = {"format_version": 2, "is_one_of_several": bool(subfolder), "files": files}
            # Wherever a kill falls, the next run knows each file, and takes none for done.
            write_json(folder / _RECORD, record | {"replaced": earlier})
            for name in earlier.keys() - files.keys():
                (folder / name).unlink()
            for name in files:
                with atomic_path(folder / name) as new:
                    shutil.move(Path(scratch, name), new)
            write_json(folder / _RECORD, record | dict(facts))

    def record_of_same(self, subfolder: str, facts: Mapping[str, Any]) -> dict[str, Any] | None:
        """The scan's record, if a run with these ``facts`` left all of its files."""
        folder = self._root / subfolder
        record = _record(folder)
        is_same = all(record.get(key) == value for key, value in facts.items())
        return record if is_same and all((folder / name).exists() for name in self._names) else None

    def drop_outdated(self, job: str, failed: Collection[str]) -> None:
        """Remove what another ``job`` left, and the old results of the subfolders that failed."""
        for folder in self._folders:
            if folder.name in failed or _record(folder).get("job") != job:
                with suppress(UserError):  # edited during the run
                    for path in self._earlier_files(folder):
                        path.unlink()

    def _check_no_other_run(self) -> None:
        """A subfolder that was itself named as an output folder is a run of its own."""
        parts = (path.parent for path in self._root.glob(f"*/{_RECORD}"))
        used = [self._root, *(folder for folder in parts if _record(folder)["is_one_of_several"])]
        for folder in sorted(set(used) - set(self._folders)):
            if (folder / _RECORD).exists() and (folder / RESULT_FILE).exists():
                raise UserError(
                    f"{folder / RESULT_FILE} is of an earlier run on other scans, and an output "
                    f"folder holds one run's results. {_REMEDY}"
                )

    def _earlier_files(self, folder: Path) -> list[Path]:
        """The files that must go, once each is known to be as an earlier run left it."""
        record = _record(folder)
        files, replaced = record["files"], record["replaced"]
        listed = (*self._names, *files, *replaced)
        names = [name for name in (RESULT_FILE, *PICTURE_FILES) if name in listed]
        found = [folder / name for name in names if (folder / name).exists()]
        for path in found:
            if path.resolve() in self._inputs:
                raise UserError(f"{path} is an input, and would be overwritten. {_REMEDY}")
            known = (files.get(path.name), replaced.get(path.name))
            if not path.is_file() or file_digest(path) not in known:
                raise UserError(
                    f"{path} has been changed, or is not known to be an earlier result, so it is "
                    f"left as it is. {_REMEDY}"
                )
        return found


def _record(folder: Path) -> dict[str, Any]:
    """Its ``files`` has each one's checksum by its name. An unreadable record lists none."""
    try:
        record = {"is_one_of_several": False, "replaced": {}} | read_json(folder / _RECORD)
        return record | {key: dict(record[key]) for key in ("files", "replaced")}
    except (FileNotFoundError, DataError, LookupError, TypeError, ValueError):
        return {"is_one_of_several": False, "files": {}, "replaced": {}}
