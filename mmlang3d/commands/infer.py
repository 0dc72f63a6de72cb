"""Caption your own scan, or ground sentences in it. Writes result.json, scene.png and
scene.html."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

from mmlang3d.utils.log import logger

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
    caption.add_argument("--score-thr", type=float, default=0.0, help="leave out less sure boxes")
    ground.add_argument("texts", metavar="TEXT", nargs="*", help="one or more sentences")
    ground.add_argument("--sentences", type=Path, metavar="FILE", help="more of them, one a line")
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
    from mmlang3d import apis

    model = (options.config, options.checkpoint, options.device)
    shared = reading_options(options) | {
        "out_dir": options.out,
        "pictures": not options.no_pictures,
    }
    if options.task == "caption":
        output = apis.CaptionInferencer(*model)(
            options.scan, pred_score_thr=options.score_thr, **shared
        )
    else:
        lines = read_text(options.sentences).split("\n") if options.sentences else []
        texts = [*options.texts, *late, *(line.strip() for line in lines if line.strip())]
        if not texts:
            parser.error("give a sentence, or --sentences")
        output = apis.GroundingInferencer(*model, **grounding_options(options))(
            options.scan, texts, boxes=options.boxes, **shared
        )
    for result in output["predictions"]:
        _print_result(result)
    print(f"Wrote {len(output['predictions'])} result(s) in {options.out}.")
    return int(bool(output["failures"]))


def _print_result(result: dict[str, Any]) -> None:
    from mmlang3d.visualization.rooms import shown_caption

    def line(item: dict[str, Any]) -> str:
        center = ", ".join(f"{value:.2f}" for value in item["center"])
        return f"{item['score']:.2f} at ({center}): {shown_caption(item['caption'], item['label'])}"

    print(result["scan"])
    for query in result.get("queries", ()):
        print(f"  {query['sentence']}")
        for sentence in query["decoupled"]:
            print(f"    decoupled: {sentence}")
        for anchor in query["anchors"] if query["matches"] else ():
            print(f"    anchor:    {line(anchor)}")
        for item in query["objects"]:
            if item["id"] in query["matches"]:
                print(f"    target:    {line(item)}")
        if not query["matches"]:
            print(f"    no match; the nearest is {line(query['objects'][0])}")
    for item in () if "queries" in result else result["objects"]:
        print(f"  {line(item)}")
