"""Run a checkpoint on your own scans. Writes result.json, scene.png and scene.html."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="mmlang3d infer", description=__doc__)
    tasks = parser.add_subparsers(dest="task", required=True)
    caption = tasks.add_parser("caption", help="box and describe every object")
    ground = tasks.add_parser("ground", help="find the object that each sentence means")
    for task in (caption, ground):
        task.add_argument(
            "scan",
            metavar="SCAN",
            type=Path,
            help="PLY, OBJ, GLB, PCD, .npy, .bin, .npz, a ScanNet folder, or a folder of those",
        )
        task.add_argument("--checkpoint", required=True, metavar="FILE")
        task.add_argument(
            "--out", default="work_dirs/infer", metavar="DIR", help="default: %(default)s"
        )
        task.add_argument(
            "--up",
            choices=["x", "y", "z", "-x", "-y", "-z"],
            help="default: z; write --up=-y for a minus",
        )
        task.add_argument(
            "--units",
            choices=["m", "cm", "mm", "in", "ft"],
            help="default: m, if that is plausible",
        )
        task.add_argument("--align", action="store_true", help="turn the walls onto the axes first")
        task.add_argument("--no-pictures", action="store_true", help="write result.json alone")
        task.add_argument(
            "--config", metavar="FILE", help="for a model with parts that are not ours"
        )
        task.add_argument("--device", help="default: a GPU, if there is one")
    caption.add_argument("--score-thr", type=float, default=0.0, help="leave out less sure boxes")
    ground.add_argument("texts", metavar="TEXT", nargs="*", help="one or more sentences")
    ground.add_argument("--sentences", type=Path, metavar="FILE", help="more of them, one a line")
    objects = ground.add_mutually_exclusive_group()
    objects.add_argument(
        "--detector", metavar="FILE", help="a CAC checkpoint that finds the objects"
    )
    objects.add_argument(
        "--boxes", metavar="FILE", help="the objects, as JSON, in the scan's frame"
    )
    srd = ground.add_mutually_exclusive_group()
    srd.add_argument(
        "--srd", metavar="CONFIG", default=True, help="decouple with this config's LLM"
    )
    srd.add_argument("--no-srd", dest="srd", action="store_false", help="use no LLM")
    ground.add_argument("--classifier", metavar="FILE", help="a target classifier's checkpoint")
    ground.add_argument("--cache", metavar="FILE", help="keep the LLM's replies in this file")
    return parser


def main(arguments: list[str]) -> int:
    parser = _parser()
    options, late = parser.parse_known_args(arguments)
    if late and (options.task != "ground" or any(word.startswith("-") for word in late)):
        parser.error(f"unrecognized arguments: {' '.join(late)}")
    from mmlang3d import apis
    from mmlang3d.io.text import read_text, require_file

    if not options.scan.is_dir():
        require_file(options.scan)
    model = (options.config, options.checkpoint, options.device)
    shared = {name: getattr(options, name) for name in ("up", "units", "align")}
    shared |= {"out_dir": options.out, "pictures": not options.no_pictures}
    if options.task == "caption":
        output = apis.CaptionInferencer(*model)(
            options.scan, pred_score_thr=options.score_thr, **shared
        )
    else:
        lines = read_text(options.sentences).split("\n") if options.sentences else []
        texts = [*options.texts, *late, *(line.strip() for line in lines if line.strip())]
        if not texts:
            parser.error("give a sentence, or --sentences")
        parts = {
            name: getattr(options, name) for name in ("detector", "srd", "classifier", "cache")
        }
        output = apis.GroundingInferencer(*model, **parts)(
            options.scan, texts, boxes=options.boxes, **shared
        )
    for result in output["predictions"]:
        _print_result(result)
    print(f"Wrote {len(output['predictions'])} result(s) in {options.out}.")
    return int(bool(output["failures"]))


def _print_result(result: dict[str, Any]) -> None:
    def line(item: dict[str, Any]) -> str:
        center = ", ".join(f"{value:.2f}" for value in item["center"])
        return f"{item['score']:.2f} at ({center}): {item['caption']}"

    print(result["scan"])
    for query in result.get("queries", ()):
        print(f"  {query['sentence']}")
        for sentence in query["decoupled"]:
            print(f"    decoupled: {sentence}")
        for anchor in query["anchors"]:
            print(f"    anchor:    {line(anchor)}")
        print(f"    target:    {line(query['objects'][0])}")
    for item in () if "queries" in result else result["objects"]:
        print(f"  {line(item)}")
