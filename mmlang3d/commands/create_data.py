"""Convert scans into the scan store, or generate rooms. Run it again to resume."""

from __future__ import annotations

import argparse
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from mmlang3d.utils.errors import UserError

from .scan_options import add_reading_options, reading_options

if TYPE_CHECKING:
    from mmlang3d.preparation.convert import Summary

_SOURCES = {
    "scannet": "raw ScanNet v2: ROOT holds scans/ and scans_test/, or scan folders",
    "scanrefer": "ScanRefer or Vote2Cap-DETR arrays: ROOT holds <scan>_aligned_vert.npy",
    "mmdet3d": "MMDetection3D's export: ROOT holds points/, the masks and the info files",
    "sceneverse": "SceneVerse, ViL3DRel or 3D-VisTA: ROOT is one data set, and holds scan_data/",
    "boxes": "labelled boxes without points: ROOT is a JSON file, from scan id to objects",
    "own": "saved rooms, or your own scans with labelled boxes: ROOT holds a file for each",
}


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 up")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="mmlang3d create_data", description=__doc__)
    commands = parser.add_subparsers(dest="source", required=True)
    store = Path(os.environ.get("MMLANG3D_DATA") or "data", "scannet/store")
    store_help = "default: scannet/store in the data folder, where the configs read it"
    for name, text in _SOURCES.items():
        command = commands.add_parser(name, help=text, description=text)
        command.add_argument("root", type=Path, metavar="ROOT")
        command.add_argument("--out", type=Path, default=store, help=store_help)
    for name in ("scannet", "sceneverse"):
        commands.choices[name].add_argument(
            "--labels", type=Path, help="scannetv2-labels.combined.tsv; default: in or above ROOT"
        )
    commands.choices["own"].add_argument(
        "--boxes", type=Path, help="JSON, from each file's stem to its objects; not for saved rooms"
    )
    add_reading_options(commands.choices["own"])
    text = "generate furnished rooms with sentences under ROOT, and convert them"
    rooms = commands.add_parser("rooms", help=text, description=text)
    rooms.add_argument("root", type=Path, metavar="ROOT")
    for split, count in (("train", 200), ("val", 40), ("test", 0)):
        rooms.add_argument(f"--{split}", type=_count, default=count, help="default: %(default)s")
    rooms.add_argument("--seed", type=_count, default=0)
    rooms.add_argument(
        "--style",
        choices=["simple", "furnished"],
        help="default: simple, or furnished with --furniture",
    )
    rooms.add_argument(
        "--furniture",
        type=Path,
        metavar="DIR",
        help="Sweet Home 3D libraries (.sh3f) for the furnished style",
    )
    rooms.add_argument(
        "--sentences",
        type=_count,
        metavar="N",
        help="referring sentences to try for each object, in the furnished style; default: 3",
    )
    for command in commands.choices.values():
        command.add_argument("--workers", type=_count, help="processes; default: one per core")
    text = "add a named point feature, such as ScanRefer's multiview ones, to a store's scans"
    features = commands.add_parser("features", help=text, description=text)
    features.add_argument(
        "root", type=Path, metavar="SOURCE", help="an HDF5 file, or a folder of <scan>.npy"
    )
    features.add_argument("--name", required=True, help="for LoadStoredScan's `features`")
    features.add_argument("--out", type=Path, default=store, help=store_help)
    features.add_argument(
        "--no-check-order",
        dest="check_order",
        action="store_false",
        help="accept features that are no more alike at neighbouring points than at others",
    )
    text = "write a detector's labelled boxes for every scan in a store"
    proposals = commands.add_parser("proposals", help=text, description=text)
    proposals.add_argument("store", type=Path, metavar="STORE")
    proposals.add_argument(
        "--detector", metavar="FILE", help="a checkpoint or name; default: the starter's"
    )
    proposals.add_argument("--config", metavar="FILE", help="for a detector that is not ours")
    proposals.add_argument(
        "--views", type=int, choices=[1, 2, 4], help="default: the detector's own number"
    )
    proposals.add_argument("--out", type=Path, required=True, metavar="FILE")
    return parser


def _generate_rooms(parser: argparse.ArgumentParser, options: argparse.Namespace) -> None:
    from mmlang3d.preparation import convert
    from mmlang3d.synthetic.export import write_furnished_rooms, write_rooms
    from mmlang3d.synthetic.manifest import replacing_generated_rooms

    counts = {"train": options.train, "val": options.val, "test": options.test}
    if options.furniture and options.style == "simple":
        parser.error("the simple style takes no --furniture")
    is_furnished = options.furniture or options.style == "furnished"
    if options.sentences is not None and not is_furnished:
        parser.error("the simple style takes no --sentences")
    with replacing_generated_rooms(options.root, {"seed": options.seed, **counts}) as root:
        if is_furnished:
            sentences = 3 if options.sentences is None else options.sentences
            write_furnished_rooms(
                root, counts, options.seed, options.workers, options.furniture, sentences
            )
        else:
            write_rooms(root, counts, options.seed, options.workers)
            jobs = convert.scannet_jobs(root / "scannet")
            for failure in convert.convert(jobs, root / "scannet/store", options.workers).failures:
                raise UserError(failure)
    print(f"{options.root}: {sum(counts.values())} rooms generated")


def _convert(options: argparse.Namespace) -> Summary:
    from mmlang3d.io.scannet.metadata import find_label_table
    from mmlang3d.preparation import convert, split_lists

    root, out = options.root, options.out
    if options.source == "own":
        jobs = convert.labelled_jobs(root, options.boxes, **reading_options(options))
        return convert.convert(jobs, out, options.workers)
    if options.source == "boxes":
        return convert.convert(convert.boxes_jobs(root), out, options.workers)
    if options.source == "scannet":
        return convert.convert(convert.scannet_jobs(root, options.labels), out, options.workers)

    table = vars(options).get("labels") or find_label_table(root) or find_label_table(out.parent)
    if options.source == "sceneverse":
        root = root.resolve().parent if root.resolve().name == "scan_data" else root
        jobs, splits = convert.sceneverse_jobs(root, table), split_lists.sceneverse_splits(root)
    elif options.source == "mmdet3d":
        jobs, splits = convert.mmdet3d_jobs(root), split_lists.mmdet3d_splits(root)
    else:
        jobs, splits = convert.scanrefer_jobs(root), {}
    summary = convert.convert(jobs, out, options.workers)
    for path in split_lists.write_beside_store(out, splits, table):
        print(f"Wrote {path}")
    return summary


def main(arguments: list[str]) -> int:
    parser = _parser()
    options = parser.parse_args(arguments)
    if options.source == "proposals":
        from .jobs.proposals import write_proposals

        write_proposals(options.store, options.out, options.detector, options.config, options.views)
        return 0
    if options.source == "rooms":
        _generate_rooms(parser, options)
        return 0
    if options.source == "features":
        from mmlang3d.preparation.point_features import add_features

        summary = add_features(options.root, options.name, options.out, options.check_order)
    else:
        summary = _convert(options)
    print(
        f"{options.out}: {summary.converted} converted, {summary.up_to_date} up to date, "
        f"{len(summary.failures)} failed"
    )
    for missing, count in summary.lacks.items():
        print(f"The source of {count} of them lacks {missing}.")
    for failure in summary.failures:
        print(f"error: {failure}", file=sys.stderr)
    return int(bool(summary.failures))
