"""Caption your own scan, or ground sentences in it. Writes result.json, scene.png and
scene.html."""

from __future__ import annotations

import argparse
import contextlib
import json
import sys
from pathlib import Path
from typing import Any

from mmlang3d.utils.errors import UserError
from mmlang3d.utils.log import logger

from .room import object_line
from .scan_options import (
    add_grounding_options,
    add_scan_options,
    grounding_options,
    reading_options,
)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="mmlang3d infer", description=__doc__)
    tasks = parser.add_subparsers(dest="task", required=True)
    caption = tasks.add_parser("caption", help="box and describe every object")
    ground = tasks.add_parser("ground", help="find the object that each sentence means")
    for task in (caption, ground):
        add_scan_options(task)
        task.add_argument(
            "--out", default="work_dirs/infer", metavar="DIR", help="default: %(default)s"
        )
        task.add_argument("--no-pictures", action="store_true", help="write result.json alone")
        task.add_argument(
            "--save",
            type=Path,
            metavar="FILE",
            help="also keep the room, as NAME.room; for a folder of scans, name a folder",
        )
        task.add_argument(
            "--workers", type=int, help="for a folder: scans at once; default: one for each core"
        )
    caption.add_argument("--score-thr", type=float, default=0.0, help="leave out lower scores")
    ground.add_argument("texts", metavar="TEXT", nargs="*", help="one or more sentences")
    ground.add_argument(
        "--sentences",
        metavar="FILE",
        help="more of them, one a line. With -, read standard input, and print a line of JSON for "
        "each in place of writing files",
    )
    add_grounding_options(ground)
    return parser


def main(arguments: list[str]) -> int:
    parser = _parser()
    options, late = parser.parse_known_args(arguments)
    if late and (options.task != "ground" or any(word.startswith("-") for word in late)):
        parser.error(f"unrecognized arguments: {' '.join(late)}")
    logger.getChild("ops").setLevel("WARNING")  # which kernel runs is no news here
    from mmlang3d.io.text import read_text, require_file

    if not options.scan.is_dir():
        require_file(options.scan)
    if options.task == "ground" and options.sentences == "-":
        if options.texts or late:
            parser.error("with --sentences -, every sentence comes from standard input")
        _answer_lines(options)
        return 0
    from mmlang3d import apis

    model = (options.config, options.checkpoint, options.device)
    shared: dict[str, Any] = reading_options(options) | {
        "out_dir": options.out,
        "pictures": not options.no_pictures,
        "save": options.save,
        "workers": options.workers,
    }
    if options.task == "caption":
        output = apis.CaptionInferencer(*model)(
            options.scan, pred_score_thr=options.score_thr, **shared
        )
    else:
        lines = read_text(Path(options.sentences)).split("\n") if options.sentences else []
        texts = [*options.texts, *late, *(line.strip() for line in lines if line.strip())]
        if not texts:
            parser.error("give a sentence, or --sentences")
        output = apis.GroundingInferencer(*model, **grounding_options(options))(
            options.scan, texts, boxes=options.boxes, **shared
        )
    for result in output["predictions"]:
        _print_result(result)
    print(f"Wrote {len(output['predictions'])} result(s) in {options.out}.")
    if options.save and output["predictions"]:
        print(f"Saved {len(output['predictions'])} room(s) in {options.save}.")
    return int(bool(output["failures"]))


def _answer_lines(options: argparse.Namespace) -> None:
    """One line out for each line in, even a bad one, so that a caller never waits in vain."""
    replies = sys.stdout
    with contextlib.redirect_stdout(sys.stderr):  # libraries print there too
        from mmlang3d.apis import GroundingInferencer
        from mmlang3d.apis.result_format import RESULT_VERSION, brief_answer
        from mmlang3d.apis.results import check_savable

        if options.save:
            check_savable(options.save, options.scan)
        ground = GroundingInferencer(
            options.config, options.checkpoint, options.device, **grounding_options(options)
        )
        room = ground.room(options.scan, options.boxes, **reading_options(options))
        if options.save:
            room.save(options.save)
        once = {"format_version": RESULT_VERSION, "room_objects": room.objects}
        for line in sys.stdin.buffer:
            sentence = line.decode("utf-8-sig", "surrogateescape").strip()
            try:
                reply = brief_answer(room.ask(sentence))
            except UserError as error:
                reason = str(error).replace("Sentence 1", "The sentence")
                reply = {"sentence": sentence, "error": reason}
            print(json.dumps(reply | once), file=replies, flush=True)
            once = {}


def _print_result(result: dict[str, Any]) -> None:
    from mmlang3d.explorer.pictures import shown_answer
    from mmlang3d.structures.room import CONFIDENT_SCORE

    print(result["scan"])
    for query in result.get("queries", ()):
        shown, by_id = shown_answer(query), {item["id"]: item for item in query["objects"]}
        print(f"  {query['sentence']}")
        for sentence in query["decoupled"]:
            print(f"    decoupled: {sentence}")
        if not query["matches"] or query["missing_anchors"] or query["unmet_relations"]:
            print(f"    {shown.verdict}")
        for row in shown.rows:
            print(f"    {row.role + ':':<9}{object_line(by_id[row.id] | {'score': row.score})}")
    objects = [] if "queries" in result else result["objects"]
    printed = [item for item in objects if item["score"] >= CONFIDENT_SCORE] or objects
    for item in printed:
        print(object_line(item))
    if len(printed) < len(objects):
        print(f"     and {len(objects) - len(printed)} of low confidence, which result.json lists")
