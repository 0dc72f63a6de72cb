"""List the weights that go by a name, or pack a checkpoint of yours to hand on."""

from __future__ import annotations

import argparse
from pathlib import Path

from mmlang3d.zoo.index import ENTRIES


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="mmlang3d zoo", description=__doc__)
    verbs = parser.add_subparsers(dest="verb", required=True)
    verbs.add_parser("list", help="every name, with its task, source, licence and score")
    pack = verbs.add_parser(
        "pack", help="keep a checkpoint's weights, in float16, and no training state"
    )
    pack.add_argument("config", metavar="CONFIG", help="supplies the settings for inference")
    pack.add_argument("checkpoint", metavar="CHECKPOINT")
    pack.add_argument("--out", type=Path, required=True, metavar="FILE")
    options = parser.parse_args(arguments)
    {"list": _list, "pack": _pack}[options.verb](options)


def _list(options: argparse.Namespace) -> None:
    for name, entry in ENTRIES.items():
        print(name)
        for key, value in vars(entry).items():
            print(f"  {key + ':':<9}{'configs/' * (key == 'config')}{value}")


def _pack(options: argparse.Namespace) -> None:
    from mmlang3d.apis.loading import read_config
    from mmlang3d.zoo.checkpoints import find_checkpoint, read_checkpoint
    from mmlang3d.zoo.packing import with_half_matrices, write_checkpoint
    from mmlang3d.zoo.settings import check_same_model

    config, path = read_config(options.config), find_checkpoint(options.checkpoint)
    content = read_checkpoint(path)
    meta = content.get("meta", {})
    check_same_model(meta, config, path)
    write_checkpoint(
        options.out, with_half_matrices(content.get("state_dict", content)), config, meta
    )
    print(f"{options.out}: {options.out.stat().st_size / 1e6:.1f} MB")
