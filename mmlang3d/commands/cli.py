"""``mmlang3d TOOL ...``, the installed form of ``python tools/TOOL.py ...``."""

from __future__ import annotations

import argparse
import io
import logging
import os
import sys
from importlib import import_module

from mmlang3d import __version__
from mmlang3d.utils.errors import UserError
from mmlang3d.utils.log import logger

TOOLS = {
    "setup": "build and install mmcv for the torch at hand",
    "doctor": "report versions, kernel back ends, Java and conflicts",
    "demo": "show the starter weights, then train both models briefly",
    "create_data": "convert scans into the scan store, or generate rooms",
    "decouple": "split sentences into one for each anchor, for ViewSRD",
    "browse_dataset": "draw a config's samples after augmentation",
    "train": "train a config, with MMDetection3D's script",
    "test": "score a checkpoint, with MMDetection3D's script",
    "flops": "count a config's parameters and FLOPs",
    "ablate": "train and test named overrides with several seeds, and write a table",
    "compare": "set two tests side by side, with confidence intervals",
    "infer": "caption your own scan, or ground a sentence in it",
    "explore": "open a local page in which to orbit a room, ask it and correct it",
    "room": "list, correct or export a saved room",
    "zoo": "list, get, import or pack weights",
    "starter": "train the starter weights again",
    "plot_views": "draw a t-SNE plot of the view tokens",
    "plot_attention": "draw where an object attends, on its room",
    "evaluate": "score any model's submission file",
}


def run_tool(tool: str, arguments: list[str] | None = None) -> int:
    """Run one tool and return its exit status. ``arguments`` default to the process's own."""
    if not logger.handlers:
        logger.addHandler(logging.StreamHandler())
        logger.setLevel(logging.INFO)
        logger.propagate = False
    if isinstance(sys.stdout, io.TextIOWrapper):  # a sentence may not fit the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    module, handlers = import_module(f"{__package__}.{tool}"), list(logger.handlers)
    try:
        return module.main(sys.argv[1:] if arguments is None else arguments) or 0
    except BrokenPipeError:  # its reader has had enough, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # for the flush at exit
        return 1
    except (UserError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    finally:
        logger.handlers = handlers  # a run passes the log on to its own


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    parser = argparse.ArgumentParser(
        prog="mmlang3d",
        usage="mmlang3d TOOL ...",
        epilog="tools:\n" + "\n".join(f"  {name:<16}{text}" for name, text in TOOLS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=__version__)
    parser.add_argument("tool", choices=TOOLS, metavar="TOOL", help="`TOOL --help` says more")
    return run_tool(parser.parse_args(arguments[:1]).tool, arguments[1:])
