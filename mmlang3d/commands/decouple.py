"""Split sentences into one for each anchor (SRD). Run it again to resume."""

from __future__ import annotations

import argparse
import json
from dataclasses import asdict
from pathlib import Path


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="mmlang3d decouple", description=__doc__)
    parser.add_argument(
        "files", nargs="*", metavar="FILE", help="ScanRefer, Nr3D or Sr3D sentences"
    )
    parser.add_argument(
        "--text", action="append", default=[], help="a sentence; its result is printed"
    )
    parser.add_argument(
        "--classifier", required=True, metavar="CHECKPOINT", help="a target classifier or a ViewSRD"
    )
    parser.add_argument("--cache", type=Path, metavar="FILE", help="where replies and results go")
    parser.add_argument(
        "--config", metavar="FILE", help="defines `decoupler`; default: a local LLM"
    )
    parser.add_argument("--dry-run", action="store_true", help="only say how many calls are needed")
    options = parser.parse_args(arguments)
    if not (options.files or options.text):
        parser.error("give a FILE or --text")
    if options.files and not (options.cache or options.dry_run):
        parser.error("a FILE needs --cache")
    from mmlang3d.apis import loading
    from mmlang3d.io import read_references
    from mmlang3d.language.sentence_cache import open_sentence_cache
    from mmlang3d.structures.reference import plain_sentence
    from mmlang3d.utils.limits import check_sentence

    for text in options.text:
        check_sentence(text, "--text")
    typed = [plain_sentence(text) for text in options.text]
    queries = [row.query for path in options.files for row in read_references(path)]
    settings = (
        loading.decoupler_in(options.config) if options.config else loading.default_decoupler()
    )
    decoupler = loading.build_decoupler(settings)
    classifier = loading.load_classifier(options.classifier)
    with open_sentence_cache(options.cache) as cache:
        results = decoupler(queries + typed, classifier, cache, options.dry_run)
    if options.dry_run:
        return
    for query in typed:
        print(json.dumps({"query": query, **asdict(results[query])}))
    if options.files:
        print(f"{options.cache}: {len(results)} sentences decoupled")
