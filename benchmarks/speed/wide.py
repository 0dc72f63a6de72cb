"""Time every feature through the interface that users call, on an input and on ten times as much.

    python benchmarks/speed/wide.py [research] [application]

It prints a table of CPU seconds, and fails if ten times the input costs over twenty times as much.
All runs share one process and one thread, so imports are left out. The inputs are generated: 2
and 20 rooms for the research tools with the papers' small configs, and a floor of 1 and of 10
furnished rooms for the application with the starter weights.
"""

from __future__ import annotations

import argparse
import contextlib
import gc
import json
import logging
import os
import shlex
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np
import torch
from large_floor import write_floor
from measure import describe_machine
from tabulate import tabulate

from mmlang3d.apis import CaptionInferencer, GroundingInferencer
from mmlang3d.commands.cli import main as mmlang3d
from mmlang3d.explorer.server import Explorer
from mmlang3d.explorer.session import Session
from mmlang3d.inventory import open_room
from mmlang3d.io.formats.ply import write_ply
from mmlang3d.synthetic.export import generate_furnished_room
from mmlang3d.utils.files import shipped

SENTENCES = ["the chair next to the table", "all the chairs", "the lamp farthest from the door"]
_MOST_GROWTH, _NOISE = 20, 0.3  # times, and seconds

Steps = Iterator[tuple[str, Callable[[], Any]]]


def tool(line: str) -> Callable[[], None]:
    """``mmlang3d`` with these arguments. A word that starts with configs/ is a shipped file."""
    words = [str(shipped(w)) if w.startswith("configs/") else w for w in shlex.split(line)]

    def run() -> None:
        if mmlang3d(words):
            raise RuntimeError(f"mmlang3d {line} failed")

    return run


def research(scale: int) -> Steps:
    rooms, one = 2 * scale, "--workers 1"
    yield "create_data rooms", tool(f"create_data rooms data --train {rooms} --val {rooms} {one}")
    yield "create_data scannet", tool(f"create_data scannet data/scannet --out converted {one}")

    def train(config: str, name: str) -> Callable[[], None]:
        options = "train_cfg.max_epochs=1 default_hooks.checkpoint.interval=1 load_from=None"
        return tool(f"train configs/{config}.py --work-dir {name} --cfg-options {options}")

    def test(config: str, name: str) -> Callable[[], None]:
        options = (
            f"--work-dir {name}/test --cfg-options test_evaluator.0.submission_file={name}.json"
        )
        return tool(f"test configs/{config}.py {name} {options}")

    yield "train, CAC", train(cac := "cac/small/cac-small_mle", "cac")
    yield "test, CAC", test(cac, "cac")
    sentences, scans = "data/referit3d/sr3d.csv", "--scans data/scannet/store"
    captions = "--ann data/scanrefer/ScanRefer_filtered_val.json --no-meteor"
    yield "evaluate captioning", tool(f"evaluate captioning cac.json {captions} {scans}")
    yield "train, classifier", train("viewsrd/small/target-classifier-small_rooms", "classifier")
    rules = "--classifier classifier --config configs/viewsrd/srd/srd-rules.py"
    yield "decouple, by rules", tool(f"decouple {sentences} --cache data/srd/sr3d.sqlite {rules}")
    yield "train, ViewSRD", train(viewsrd := "viewsrd/small/viewsrd-small_rooms", "viewsrd")
    yield "test, ViewSRD", test(viewsrd, "viewsrd")
    split = "--split data/scannet/splits/scannetv2_val.txt"
    yield (
        "evaluate grounding",
        tool(f"evaluate grounding viewsrd.json --ann {sentences} {split} {scans}"),
    )
    yield "compare", tool("compare viewsrd/test viewsrd/test --out compared")


def application(scale: int) -> Steps:
    scan = generate_furnished_room(np.random.default_rng(11)).scan
    write_floor(Path("floor.ply"), scan, scale)
    for number in range(scale):
        write_ply(Path(f"scans/{number}.ply"), scan.points, scan.colors)
    yield "infer caption", tool("infer caption floor.ply --out a --no-pictures --save floor.room")
    yield "infer caption, pictures", tool("infer caption floor.room --out b")
    folder = partial(CaptionInferencer(), "scans", "c", pictures=False, workers=1)
    yield "CaptionInferencer, a folder", folder
    yield "CaptionInferencer, that folder again", folder
    asked = " ".join(map(shlex.quote, SENTENCES))
    yield "infer ground", tool(f"infer ground floor.room {asked} --out d --no-pictures")
    room = GroundingInferencer().room("floor.room")
    yield "room.ask, first", partial(room.ask, SENTENCES[0])
    yield "room.ask, for everything", partial(room.ask, "everything except the chairs")
    yield "room list", tool("room list floor.room")
    for suffix in ("csv", "ply", "glb"):
        yield f"room export, {suffix}", tool(f"room export floor.room objects.{suffix}")
    yield from _explorer(room)
    yield "room rename", tool("room rename floor.room 0 piano")
    yield "room delete --doubtful", tool("room delete floor.room --doubtful")
    yield "open_room", partial(open_room, "floor.room")
    Path("corrected").mkdir()
    shutil.copy("floor.room", "corrected")
    yield "create_data own", tool("create_data own corrected --out store --workers 1")


def _explorer(room: Any) -> Steps:
    started: list[Explorer] = []

    def request(path: str, values: dict[str, Any] | None = None) -> None:
        address = urlsplit(started[0].url)
        with contextlib.closing(HTTPConnection(address.netloc)) as connection:
            method, body = ("GET", None) if values is None else ("POST", json.dumps(values))
            origin = {"Origin": f"http://{address.netloc}"}
            connection.request(method, f"/{path}?{address.query}", body, origin)
            reply = connection.getresponse()
            content = reply.read()
        if reply.status != 200:
            raise RuntimeError(content.decode())

    def start() -> None:
        started.append(Explorer(Session(room, room.ask, Path("explored.room")), port=0))
        request("")

    yield "explorer, the page", start
    yield "explorer, Find", partial(request, "api/ask", {"sentence": SENTENCES[2], "revision": 0})
    yield "explorer, Rename", partial(request, "api/edit", {"id": 1, "label": "harp"})
    yield "explorer, Save", partial(request, "api/save", {"revision": 1})
    started[0].stop()


def timed(steps: Callable[[int], Steps], scale: int) -> dict[str, float]:
    """Each step's CPU seconds, in an empty folder."""
    seconds, home = {}, Path.cwd()
    with tempfile.TemporaryDirectory() as folder, open(os.devnull, "w") as nowhere:
        os.chdir(folder)
        try:
            with contextlib.redirect_stdout(nowhere):
                for name, work in steps(scale):
                    started = time.process_time()
                    work()
                    seconds[name] = time.process_time() - started
        finally:
            os.chdir(home)
    return seconds


def main() -> int:
    parts = {"research": research, "application": application}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help="default: both")
    names = parser.parse_args().parts
    torch.set_num_threads(1)
    os.environ.pop("MMLANG3D_DATA", None)
    logging.disable(logging.WARNING)
    print(describe_machine("cpu"), flush=True)
    grows_slowly = True
    for name in names:
        timed(parts[name], 1)  # for what is imported or loaded on first use
        gc.freeze()  # or else one step in a few would pay for a collection of all the libraries
        small, large = (timed(parts[name], scale) for scale in (1, 10))
        rows = [(step, small[step], large[step], large[step] / small[step]) for step in small]
        header = [name.capitalize(), "Small, s", "Ten times, s", "Ratio"]
        print(
            tabulate(rows, header, "github", floatfmt=("", ".2f", ".2f", ".1f")), "\n", flush=True
        )
        grows_slowly &= all(large[step] < _MOST_GROWTH * small[step] + _NOISE for step in small)
    return int(not grows_slowly)


if __name__ == "__main__":
    sys.exit(main())
