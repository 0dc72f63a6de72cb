"""List, correct or export a saved room, which `infer --save` and `explore` write. Places and sizes
are in the scan's own frame and unit."""

from __future__ import annotations

import argparse
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mmlang3d.inventory import EditableRoom

_ACTIONS = {
    "list": "print every object",
    "rename": "give an object another label",
    "add": "add an object, and print its id",
    "resize": "change an object's box",
    "delete": "delete objects",
    "export": "write an inventory (.csv), each point's object (.ply) or named boxes (.glb)",
}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="mmlang3d room", description=__doc__)
    choices = parser.add_subparsers(dest="action", required=True)
    actions = {name: choices.add_parser(name, help=text) for name, text in _ACTIONS.items()}
    for action in actions.values():
        action.add_argument("room", type=Path, metavar="ROOM")
    for name in ("rename", "resize"):
        actions[name].add_argument("id", type=int, metavar="ID")
    for name in ("rename", "add"):
        actions[name].add_argument("label", metavar="LABEL", help="any text")
    for name in ("add", "resize"):
        for flag in ("--center", "--size"):
            actions[name].add_argument(
                flag, type=float, nargs=3, metavar=("X", "Y", "Z"), required=name == "add"
            )
        actions[name].add_argument("--yaw", type=float, help="radians about the up axis")
    actions["delete"].add_argument("ids", type=int, nargs="*", metavar="ID")
    actions["delete"].add_argument(
        "--doubtful", action="store_true", help="also all with a score under 0.5"
    )
    actions["export"].add_argument("files", type=Path, nargs="+", metavar="FILE")
    return parser


def main(arguments: list[str]) -> int:
    parser = _parser()
    options = parser.parse_args(arguments)
    if options.action == "delete" and not options.ids and not options.doubtful:
        parser.error("give an ID, or --doubtful")
    if options.action == "resize" and (options.size, options.center, options.yaw) == (None,) * 3:
        parser.error("give --size, --center or --yaw")
    from mmlang3d.inventory import open_room
    from mmlang3d.io.saved_room import CorrectionsWouldBeLost

    if options.action == "list":
        for item in open_room(options.room).objects:
            print(object_line(item))
        return 0
    if options.action == "export":
        room = open_room(options.room)
        for path in options.files:
            room.export(path)
            print(f"Wrote {path}.")
        return 0
    while True:
        room = open_room(options.room)
        report = _correct(room, options)
        with suppress(CorrectionsWouldBeLost):  # another writer was quicker, so start from its room
            room.save(options.room)
            print(report)
            return 0


def _correct(room: EditableRoom, options: argparse.Namespace) -> str:
    """Returns the line that reports the correction."""
    if options.action == "delete":
        room.delete(*options.ids, *(room.doubtful_ids if options.doubtful else ()))
        return f"{options.room} now has {len(room.instances)} objects."
    if options.action == "rename":
        room.rename(options.id, options.label)
    elif options.action == "add":
        options.id = room.add(options.label, options.center, options.size, options.yaw)
    else:
        room.resize(options.id, options.size, options.center, options.yaw)
    return object_line(*room.describe([room.instance(options.id)]))


def object_line(item: Any) -> str:
    """One line for an object of a result: its id, score, place, size, labels and caption."""
    from mmlang3d.language.sentences import shown_caption

    center = ", ".join(f"{value:.2f}" for value in item["center"])
    size = " x ".join(f"{value:.2f}" for value in item["size"])
    words = item["label"]
    if item["next_labels"]:
        guess = item["next_labels"][0]
        words += f" ({item['label_score']:.2f}; or {guess['label']}, {guess['score']:.2f})"
    if item["caption"] != item["label"]:
        words += f": {shown_caption(item['caption'], item['label'])}"
    words = "".join(letter if letter.isprintable() else " " for letter in words)
    return f"{item['id']:>3}  {item['score']:.2f} at ({center}), {size}  {words}"
