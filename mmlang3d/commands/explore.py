"""Open a local page: orbit a room, click an object for its caption, and find one by a sentence."""

from __future__ import annotations

import argparse
import contextlib
import threading
import webbrowser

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
    options = parser.parse_args(arguments)
    logger.getChild("ops").setLevel("WARNING")
    from mmlang3d.apis import GroundingInferencer
    from mmlang3d.visualization.explorer import Explorer, require_viser

    require_viser()
    ground = GroundingInferencer(
        options.config, options.checkpoint, options.device, **grounding_options(options)
    )
    room = ground.room(options.scan, options.boxes, **reading_options(options))
    explorer = Explorer(room, room.ask, options.host, options.port)
    print(f"Open {explorer.url}. Ctrl-C stops.", flush=True)
    if not options.no_browser:
        webbrowser.open(explorer.url)
    with contextlib.suppress(KeyboardInterrupt):
        threading.Event().wait()
    explorer.stop()
