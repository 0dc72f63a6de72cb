"""Open a local page: orbit a room, find an object by a sentence, and correct, save or export."""

from __future__ import annotations

import argparse
import contextlib
import signal
import threading
import webbrowser
from pathlib import Path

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
        help="default: %(default)s, this machine alone. The page has no password",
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
    from mmlang3d.apis import GroundingInferencer
    from mmlang3d.visualization.explorer import Explorer
    from mmlang3d.visualization.session import Session

    ground = GroundingInferencer(
        options.config, options.checkpoint, options.device, **grounding_options(options)
    )
    room = ground.room(options.scan, options.boxes, **reading_options(options))
    session = Session(room, room.ask, options.save)
    explorer = Explorer(session, options.host, options.port)
    for name in {"SIGTERM", "SIGHUP"} & set(vars(signal)):  # so that these too lose no correction
        signal.signal(vars(signal)[name], signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt):
        print(f"Open {explorer.url}. Ctrl-C stops.", flush=True)
        if not options.no_browser:
            webbrowser.open(explorer.url)
        threading.Event().wait()
    explorer.stop()
    if session.has_unsaved_corrections:
        print(f"The corrections that were not saved are in {session.rescue()}.")
