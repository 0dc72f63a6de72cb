"""Show the starter weights at work; then fine-tune CAC-SP and ViewSRD-SP, and score them."""

import argparse
from pathlib import Path


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="mmlang3d demo", description=__doc__)
    parser.add_argument(
        "--work-dir", type=Path, default=Path("work_dirs/demo"), help="default: %(default)s"
    )
    parser.add_argument("--only", choices=["cac", "viewsrd"], help="train one model")
    parser.add_argument(
        "--from-scratch", action="store_true", help="train the papers' own architectures instead"
    )
    parser.add_argument("--train-rooms", type=int, help="default: 100, or 200 from scratch")
    parser.add_argument("--val-rooms", type=int, default=30, help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=0, help="of the rooms and of training")
    options = parser.parse_args(arguments)
    if options.train_rooms is None:
        options.train_rooms = 200 if options.from_scratch else 100
    if min(options.train_rooms, options.val_rooms) < 1 or options.seed < 0:
        parser.error("the room counts must be positive, and the seed not negative")
    from .jobs.demo import MODELS, run_demo

    models = [options.only] if options.only else MODELS
    run_demo(
        options.work_dir,
        options.train_rooms,
        options.val_rooms,
        options.seed,
        models,
        options.from_scratch,
    )
