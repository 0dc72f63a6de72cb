"""Open a local page: orbit a room, find an object by a sentence, and correct, save or export."""

from __future__ import annotations

import argparse
import contextlib
import signal
import tempfile
import threading
import webbrowser
from pathlib import Path

from mmlang3d.utils.errors import UserError
from mmlang3d.utils.log import logger

from .scan_options import (
    add_grounding_options,
    add_scan_options,
    grounding_options,
    reading_options,
)


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="mmlang3d explore", description=__doc__)
    add_scan_options(parser)
    add_grounding_options(parser)
    parser.add_argument(
        "--host",
        default="127.0.0.1",
        help="default: %(default)s, this machine alone. The address holds a secret token",
    )
    parser.add_argument(
        "--port", type=int, default=8080, help="or the next free one; default: %(default)s"
    )
    parser.add_argument("--no-browser", action="store_true", help="only print the address")
    parser.add_argument(
        "--save",
        type=Path,
        metavar="FILE",
        help="where Save writes; default: the saved room that was opened, or else NAME.room",
    )
    options = parser.parse_args(arguments)
    logger.getChild("ops").setLevel("WARNING")
    from mmlang3d.explorer.room_files import save_path_for

    save_path = save_path_for(options.scan, options.save)
    resumed, notice = _earlier_work(options, save_path)
    if notice:
        print(notice, flush=True)
    from mmlang3d.apis import GroundingInferencer
    from mmlang3d.explorer.server import Explorer
    from mmlang3d.explorer.session import Session

    ground = GroundingInferencer(
        options.config, options.checkpoint, options.device, **grounding_options(options)
    )
    room = ground.room(resumed or options.scan, options.boxes, **reading_options(options))
    session = Session(room, lambda text: room.answers([text])[0], resumed or save_path, notice)
    explorer = Explorer(session, options.host, options.port)
    for name in {"SIGTERM", "SIGHUP"} & set(vars(signal)):  # so that these too lose no correction
        signal.signal(vars(signal)[name], signal.default_int_handler)
    try:
        with contextlib.suppress(KeyboardInterrupt), tempfile.TemporaryDirectory() as private:
            print(f"Open {explorer.url}. Ctrl-C stops.", flush=True)
            if not options.no_browser:
                # Every account can read the browser's command line, so the token is not on it.
                page = Path(private, "explorer.html")
                page.write_text(f'<meta http-equiv="refresh" content="0; url={explorer.url}">')
                webbrowser.open(page.as_uri())
            threading.Event().wait()
    finally:
        explorer.stop()
        if session.has_unsaved_corrections:
            print(f"The corrections that were not saved are in {session.rescue()}.")


def _earlier_work(options: argparse.Namespace, save_path: Path) -> tuple[Path | None, str]:
    """The saved room to open in place of the scan, if any, and a line about those that exist."""
    from mmlang3d.explorer.room_files import earlier_rooms
    from mmlang3d.io.saved_room import names_room

    rooms = earlier_rooms(options.scan, save_path, options.columns)
    resumed, lines = None, []
    if rooms and not (names_room(options.scan) or options.boxes or options.detector):
        with contextlib.suppress(UserError):  # the flags ask for another frame
            rooms[0].check_frame_is(options.up, options.units, options.scale)
            resumed = rooms.pop(0).path
            lines.append(f"Going on with {resumed}. To start afresh, give --save a new name.")
    lines += [f"{room.path} is another saved room of this scan." for room in rooms]
    return resumed, " ".join(lines)
