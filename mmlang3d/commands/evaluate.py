"""Score any model's submission file. Prints one JSON object, with scores in percent."""

import argparse
import json
import sys
from pathlib import Path

from mmlang3d.utils.errors import UserError


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="mmlang3d evaluate", description=__doc__)
    parser.add_argument("task", choices=["grounding", "captioning"])
    parser.add_argument(
        "pred",
        metavar="PRED",
        help="in ScanRefer's, M3DRef-CLIP's or Scan2Cap's format; or a pred_val.json",
    )
    parser.add_argument("--ann", required=True, metavar="FILE", help="the benchmark's sentences")
    parser.add_argument(
        "--scans",
        metavar="DIR",
        help="the scan store, raw ScanNet's scans/, or a folder of <scan>_aligned_bbox.npy; "
        "a pred_val.json needs none",
    )
    parser.add_argument("--split", metavar="FILE", help="score only the scans in this list")
    parser.add_argument(
        "--protocol",
        choices=["referit3d", "scanrefer", "multi3drefer", "vigil3d"],
        help="for grounding; default: by the sentences' columns",
    )
    parser.add_argument(
        "--no-check-labels",
        dest="check_labels",
        action="store_false",
        help="accept a sentence whose object has another label in the scan",
    )
    parser.add_argument("--no-meteor", action="store_true", help="skip the score that needs Java")
    parser.add_argument(
        "--meteor-timeout", type=float, default=600, metavar="SECONDS", help="default: %(default)s"
    )
    options = parser.parse_args(arguments)
    scores = _grounding(options) if options.task == "grounding" else _captioning(options)
    print(json.dumps({key: round(value, 4) for key, value in scores.items()}, indent=1))


def _scan_folder(options: argparse.Namespace) -> str:
    if options.scans is None:
        if options.task == "captioning":
            from mmlang3d.io.text import read_json

            read_json(Path(options.pred))  # it may be a broken pred_val.json, which this names
        raise UserError(f"{options.pred} is scored against the scans' boxes: give --scans.")
    return options.scans


def _grounding(options: argparse.Namespace) -> dict[str, float]:
    from mmlang3d.evaluation.submissions.grounding import score_submission

    scores, count = score_submission(
        options.pred,
        options.ann,
        _scan_folder(options),
        options.split,
        options.protocol,
        options.check_labels,
    )
    print(f"Scoring {count} sentences.", file=sys.stderr)
    return scores


def _captioning(options: argparse.Namespace) -> dict[str, float]:
    from mmlang3d.evaluation.functional.captioning import caption_scores, sentence_scores
    from mmlang3d.evaluation.submissions import matched_captions
    from mmlang3d.evaluation.submissions.captioning import join_submission

    meteor = (not options.no_meteor, options.meteor_timeout)
    if matched_captions.is_by_object(options.pred):
        given = (options.pred, options.ann, options.split, options.check_labels)
        sentences, captions = matched_captions.join_matched_captions(*given)
        print(
            f"Scoring {len(captions)} described objects. The file has no boxes, so the scores hold "
            "for the IoU threshold that its writer used.",
            file=sys.stderr,
        )
        return sentence_scores(sentences, {"": captions}, *meteor)
    files = (options.pred, options.ann, _scan_folder(options), options.split)
    scans = list(join_submission(*files, options.check_labels).values())
    described = sum(len(scan.descriptions) for scan in scans)
    print(f"Scoring {described} described objects in {len(scans)} scans.", file=sys.stderr)
    return caption_scores(
        scans, meteor=not options.no_meteor, meteor_timeout=options.meteor_timeout
    )
