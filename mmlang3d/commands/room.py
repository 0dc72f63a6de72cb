"""List, correct or export a saved room, which `infer --save` and `explore` write. Places and sizes
are in the scan's own frame and unit."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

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
    actions["delete"].add_argument("--doubtful", action="store_true", help="all doubtful ones too")
    actions["export"].add_argument("files", type=Path, nargs="+", metavar="FILE")
    return parser


def main(arguments: list[str]) -> None:
    parser = _parser()
    options = parser.parse_args(arguments)
    from mmlang3d.inventory import open_room
    from mmlang3d.inventory.export import check_export

    room = open_room(options.room)
    if options.action == "list":
        for item in room.objects:
            print(object_line(item))
        return
    if options.action == "export":
        for path in options.files:
            check_export(path, room)
        for path in options.files:
            room.export(path)
            print(f"Wrote {path}.")
        return
    if options.action == "delete":
        if not options.ids and not options.doubtful:
            parser.error("give an ID, or --doubtful")
        room.delete(*options.ids, *(room.doubtful_ids if options.doubtful else ()))
    elif options.action == "rename":
        room.rename(options.id, options.label)
    elif options.action == "add":
        options.id = room.add(options.label, options.center, options.size, options.yaw)
    elif (options.size, options.center, options.yaw) == (None, None, None):
        parser.error("give --size, --center or --yaw")
    else:
        room.resize(options.id, options.size, options.center, options.yaw)
    room.save(options.room)
    if options.action == "delete":
        print(f"{options.room} now has {len(room.instances)} objects.")
    else:
        print(object_line(room.describe(room.instance(options.id))))


def object_line(item: Any) -> str:
    """One line for an object of a result: its id, score, place, size and words."""
    from mmlang3d.language.sentences import shown_caption

    center = ", ".join(f"{value:.2f}" for value in item["center"])
    size = " x ".join(f"{value:.2f}" for value in item["size"])
    words = item["label"]
    if item["caption"] != words:
        words += f": {shown_caption(item['caption'], item['label'])}"
    words = "".join(letter if letter.isprintable() else " " for letter in words)
    return f"{item['id']:>3}  {item['score']:.2f} at ({center}), {size}  {words}"
