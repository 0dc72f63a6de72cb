"""What the explorer's page may do with its room. Tabs share the room, and nothing else."""

from __future__ import annotations

import tempfile
import threading
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mmlang3d.inventory import EditableRoom
from mmlang3d.inventory.export import FORMS
from mmlang3d.io.annotations.boxes import finite_array
from mmlang3d.structures.room import Answer, Instance
from mmlang3d.utils.errors import UserError
from mmlang3d.visualization.page import Controls, Json, Page, answer_content

from . import room_files
from .pictures import picture_of, shown_answer

_NEW_BOX = 0.5  # metres along each side


class _Step(NamedTuple):
    """A correction in words, and the room as it was before."""

    words: str
    instances: tuple[Instance, ...]
    origin: str


class Session:
    """One room, for as long as the explorer runs.

    Args:
        ask: answers a sentence about the room.
        save_path: where Save writes, unless another file than the room's own is there.
        notice: a line that the page shows throughout.
    """

    def __init__(
        self, room: EditableRoom, ask: Callable[[str], Answer], save_path: Path, notice: str = ""
    ) -> None:
        self.room, self._ask, self._notice, self._lock = room, ask, notice, threading.Lock()
        self._page, self._revision = Page(picture_of(room)), 0
        self._history: list[_Step] = []
        self._kept = room.instances  # those that a file or the scan would give again
        self._has_file = room.is_saved and save_path.resolve() == room.path.resolve()
        self.save_path = save_path

    @property
    def has_unsaved_corrections(self) -> bool:
        return self.room.instances is not self._kept

    def html(self) -> bytes:
        web = files("mmlang3d.explorer") / "web"
        names = ("question.html", "editor.html", "editor.css", "fields.js", "editor.js")
        above, below, style, *scripts = ((web / name).read_text("utf-8") for name in names)
        with self._lock:
            controls = Controls(above, below, style, scripts, self._state())
            return self._page.html(picture_of(self.room), controls)

    def respond(self, action: str, values: Json) -> Json | bytes:
        """An export's bytes; or the state, with the objects if the tab's revision is behind."""
        with self._lock:
            if action == "export":
                return self._exported(f".{values.get('suffix')}")
            reply = self._act(action, values) | {"state": self._state()}
            if values.get("revision") != self._revision:
                reply["panels"] = self._page.panels(picture_of(self.room))
            return reply

    def rescue(self) -> Path:
        """Save under a new name, since the user has not asked to replace any file."""
        with self._lock:
            return room_files.rescue(self.room, self.save_path)

    def _act(self, action: str, values: Json) -> Json:
        if action == "state":
            return {}
        if action == "ask":
            return {"answer": answer_content(shown_answer(self._answer(values.get("sentence"))))}
        if action == "save":
            self._save()
            return {}
        if action == "undo":
            return self._undo()
        return self._correct(action, values)

    def _answer(self, sentence: Any) -> Answer:
        try:
            return self._ask(sentence)
        except UserError as error:
            raise UserError(str(error).replace("Sentence 1", "The sentence")) from None

    def _undo(self) -> Json:
        if not self._history:
            return {"note": "There is nothing to undo."}
        words, self.room.instances, self.room.origin = self._history.pop()
        self._revision += 1
        return {"note": f"Undone: {words}."}

    def _correct(self, action: str, values: Json) -> Json:
        """All of it or none, and as a step to undo only if it changes something."""
        room, instances, origin = self.room, self.room.instances, self.room.origin
        words = ""
        try:
            words = self._apply(action, values)
        finally:
            if not words:
                room.instances, room.origin = instances, origin
        if words:
            self._history.append(_Step(words, instances, origin))
            self._revision += 1
        return {"added": room.instances[-1].id} if action == "add" else {}

    def _apply(self, action: str, values: Json) -> str:
        """Returns what was done, or "" if that was nothing."""
        room = self.room
        if action == "prune":
            room.delete(*(ids := room.doubtful_ids))
            return f"removing the {len(ids)} of low confidence" if ids else ""
        if action == "add" and (point := finite_array(values.get("point"), (3,))) is not None:
            size = np.full(3, _NEW_BOX / room.frame.metres)
            return f"adding object {room.add('new object', room.frame.to_input(point), size)}"
        if action not in ("delete", "edit"):
            raise UserError(f"The explorer cannot {action!r:.40} with these values.")
        old = room.instance(values.get("id", ""))
        if action == "delete":
            room.delete(old.id)
            return f"deleting {old.id} {old.label:.40}"
        if "label" in values:
            room.rename(old.id, values["label"])
        if box := {key: values[key] for key in ("size", "center", "yaw") if key in values}:
            room.resize(old.id, **box)
        new = room.instance(old.id)
        if new.label != old.label:
            return f"renaming {old.id} {old.label:.40} to {new.label:.40}"
        is_same = room.describe([new]) == room.describe([old])
        return "" if is_same else f"{'resizing' if box else 'confirming'} {old.id} {old.label:.40}"

    def _save(self) -> None:
        """A file that this session did not open or write, or that others have corrected, stays."""
        path = self.save_path if self._has_file else room_files.free_path(self.save_path)
        try:
            self.room.save(path)
        except UserError:
            self.room.save(path := room_files.free_path(path))
        self.save_path, self._has_file, self._kept = path, True, self.room.instances

    def _exported(self, suffix: str) -> bytes:
        if suffix not in FORMS:
            raise UserError(f"An export is one of {', '.join(FORMS)}.")
        with tempfile.TemporaryDirectory() as folder:
            self.room.export(path := Path(folder, f"objects{suffix}"))
            return path.read_bytes()

    def _state(self) -> Json:
        frame = self.room.frame
        status = f"Saved as {self.save_path}." if self._has_file else "This room is not saved yet."
        return {
            "revision": self._revision,
            "lastStep": self._history[-1].words if self._history else "",
            "lowConfidence": len(self.room.doubtful_ids),
            "status": "There are unsaved corrections." if self.has_unsaved_corrections else status,
            "notice": self._notice,
            "up": frame.up,
            "unit": frame.units if frame.scale == 1 else f"units of {frame.metres:.3g} m",
            "decimals": max(0, round(np.log10(frame.metres)) + 2),  # centimetres
        }
