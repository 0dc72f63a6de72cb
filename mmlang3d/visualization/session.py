"""What the explorer's page may do with its room. Tabs share the room, and nothing else."""

from __future__ import annotations

import itertools
import secrets
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from mmlang3d.inventory import EditableRoom
from mmlang3d.inventory.export import FORMS
from mmlang3d.io.annotations.boxes import finite_array
from mmlang3d.io.saved_room import SUFFIX
from mmlang3d.structures.room import Answer, Instance
from mmlang3d.utils.errors import UserError

from .page import Json, Page, answer_content
from .rooms import picture_of, shown_answer

_NEW_BOX = 0.5  # metres along each side


class Session:
    """``ask`` answers a sentence about the ``room``, which Save writes to ``save_path``.

    By default that is the saved room that was opened, or else ``NAME.room`` in the current folder.
    """

    def __init__(
        self, room: EditableRoom, ask: Callable[[str], Answer], save_path: Path | None = None
    ) -> None:
        self.room, self._ask, self._lock = room, ask, threading.Lock()
        self._page, self._name = Page(picture_of(room)), secrets.token_hex(8)
        self._revision = 0
        self._history: list[tuple[tuple[Instance, ...], str]] = []
        self._kept = room.instances  # those that a file or the scan would give again
        default = room.path if room.is_saved else Path(room.path.stem + SUFFIX)
        self.save_path = save_path or default
        is_own_file = room.is_saved and self.save_path.resolve() == room.path.resolve()
        self._stamp = _stamp(self.save_path) if is_own_file else None

    @property
    def has_unsaved_corrections(self) -> bool:
        return self.room.instances is not self._kept

    def html(self) -> bytes:
        with self._lock:
            return self._page.html(picture_of(self.room), self._state())

    def respond(self, action: str, values: Json) -> Json | bytes:
        """An export's bytes; or the state, with the objects if the tab's revision is behind."""
        with self._lock:
            if values.get("session") != self._name:
                raise UserError("This page is of an earlier run of the explorer. Reload it.")
            if action == "export":
                return self._exported(f".{values.get('suffix')}")
            reply = self._act(action, values) | {"state": self._state()}
            if values.get("revision") != self._revision:
                reply["panels"] = self._page.panels(picture_of(self.room))
            return reply

    def rescue(self) -> Path:
        """Save under a new name, since the user has not asked to replace any file."""
        with self._lock:
            path = _free_path(self.save_path)
            self.room.save(path)
            return path

    def _act(self, action: str, values: Json) -> Json:
        if action == "ask":
            return {"answer": answer_content(shown_answer(self._answer(values.get("sentence"))))}
        if action == "save":
            self._save()
        elif action == "undo" and self._history:
            self.room.instances, self.room.origin = self._history.pop()
            self._revision += 1
        elif action not in ("undo", "state"):
            before = (self.room.instances, self.room.origin)
            reply = self._correct(action, values)
            self._history.append(before)
            self._revision += 1
            return reply
        return {}

    def _answer(self, sentence: Any) -> Answer:
        try:
            return self._ask(sentence)
        except UserError as error:
            raise UserError(str(error).replace("Sentence 1", "The sentence")) from None

    def _correct(self, action: str, values: Json) -> Json:
        room = self.room
        given: Json = dict.fromkeys(("id", "label", "size", "center", "yaw")) | values
        if action == "rename":
            room.rename(given["id"], given["label"])
        elif action == "resize":
            room.resize(given["id"], given["size"], given["center"], given["yaw"])
        elif action == "delete":
            room.delete(room.instance(given["id"]).id)
        elif action == "prune":
            room.delete(*room.doubtful_ids)
        elif action == "add" and (point := finite_array(values.get("point"), (3,))) is not None:
            size = np.full(3, _NEW_BOX / room.frame.metres)
            return {"added": room.add("new object", room.frame.to_input(point), size)}
        else:
            raise UserError(f"The explorer cannot {action!r:.40} with these values.")
        return {}

    def _save(self) -> None:
        """A file that this session did not open or write, or that has changed since, stays."""
        if _stamp(self.save_path) not in (None, self._stamp):
            self.save_path = _free_path(self.save_path)
        self.room.save(self.save_path)
        self._stamp, self._kept = _stamp(self.save_path), self.room.instances

    def _exported(self, suffix: str) -> bytes:
        if suffix not in FORMS:
            raise UserError(f"An export is one of {', '.join(FORMS)}.")
        with tempfile.TemporaryDirectory() as folder:
            self.room.export(path := Path(folder, f"objects{suffix}"))
            return path.read_bytes()

    def _state(self) -> Json:
        status = f"Saved as {self.save_path}." if self._stamp else "This room is not saved yet."
        return {
            "session": self._name,
            "revision": self._revision,
            "canUndo": bool(self._history),
            "doubtful": len(self.room.doubtful_ids),
            "status": "There are unsaved corrections." if self.has_unsaved_corrections else status,
            "decimals": max(0, round(np.log10(self.room.frame.metres)) + 2),  # centimetres
        }


def _stamp(path: Path) -> tuple[int, int] | None:
    """Each save makes a new file, so this changes with it."""
    return (path.stat().st_ino, path.stat().st_mtime_ns) if path.exists() else None


def _free_path(path: Path) -> Path:
    others = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(option for option in itertools.chain([path], others) if not option.exists())
