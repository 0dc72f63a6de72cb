"""List or get the weights that go by a name, import another project's, or pack your own."""

from __future__ import annotations

import argparse
from pathlib import Path

from mmlang3d import config_path
from mmlang3d.utils.errors import UserError
from mmlang3d.utils.files import atomic_path, check_replaceable
from mmlang3d.zoo.index import ENTRIES


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="mmlang3d zoo", description=__doc__)
    verbs = parser.add_subparsers(dest="verb", required=True)
    verbs.add_parser("list", help="every name, with its task, source, licence and score")
    get = verbs.add_parser("get", help="write named weights and their whole config to a folder")
    get.add_argument("name", choices=ENTRIES, metavar="NAME", help="one that `list` shows")
    get.add_argument("--out", type=Path, default=Path(), metavar="DIR")
    pack = verbs.add_parser(
        "pack", help="keep a checkpoint's weights, in float16, and no training state"
    )
    pack.add_argument("config", metavar="CONFIG", help="supplies the settings for inference")
    pack.add_argument("checkpoint", metavar="CHECKPOINT")
    pack.add_argument(
        "--out", type=Path, required=True, metavar="FILE", help="ends in .pth or .safetensors"
    )
    importing = verbs.add_parser(
        "import", help="turn another project's checkpoint into one of ours"
    )
    importing.add_argument(
        "kind", choices=["vote2cap-detr++", "mvt"], metavar="KIND", help="vote2cap-detr++ or mvt"
    )
    importing.add_argument("file", type=Path, metavar="FILE", help="that project's own .pth")
    importing.add_argument("--out", type=Path, required=True, metavar="OUT")
    importing.add_argument(
        "--vocabulary",
        type=Path,
        metavar="FILE",
        help="Vote2Cap-DETR's ScanRefer_vocabulary.json; for MVT, a vocab.txt if not BERT's",
    )
    importing.add_argument(
        "--labels",
        type=Path,
        metavar="FILE",
        help="for MVT: ScanNet's label table, or one class a line",
    )
    options = parser.parse_args(arguments)
    {"list": _list, "get": _get, "pack": _pack, "import": _import}[options.verb](options)


def _list(options: argparse.Namespace) -> None:
    for name, entry in ENTRIES.items():
        print(name)
        print(
            f"  task:    {entry.task}\n  config:  configs/{entry.config}\n  source:  {entry.source}"
        )
        print(f"  licence: {entry.licence}\n  score:   {entry.score}")
    print(
        "As a detector, any indoor model of MMDetection3D's own model index also goes by its name."
    )


def _get(options: argparse.Namespace) -> None:
    from mmengine import Config

    from mmlang3d.zoo.named import named_checkpoint

    config = Config.fromfile(config_path(ENTRIES[options.name].config))
    files = {
        options.out / f"{options.name}.pth": named_checkpoint(options.name).read_bytes(),
        options.out / f"{options.name}.py": config.pretty_text.encode(),
    }
    for path, content in files.items():
        if path.exists() and path.read_bytes() != content:
            raise UserError(
                f"{path} exists and differs, so it is left as it is. Use another --out."
            )
    for path, content in files.items():
        with atomic_path(path) as scratch:
            scratch.write_bytes(content)
        print(path)


def _check_out(out: Path, source: Path) -> None:
    from mmlang3d.zoo.checkpoints import read_checkpoint
    from mmlang3d.zoo.format import FORMAT_KEY

    def is_packed(path: Path) -> bool:
        meta = read_checkpoint(path).get("meta", {})
        return FORMAT_KEY in meta and "epoch" not in meta

    if out.exists() and source.exists() and out.samefile(source):
        raise UserError(f"{source} would be overwritten. Choose another --out.")
    check_replaceable(out, "a packed or imported checkpoint", is_packed)


def _import(options: argparse.Namespace) -> None:
    from mmlang3d.zoo.named import importer

    _check_out(options.out, options.file)
    if options.kind == "mvt":
        importer(options.kind)(options.file, options.out, options.vocabulary, options.labels)
    else:
        importer(options.kind)(options.file, options.out, options.vocabulary)


def _pack(options: argparse.Namespace) -> None:
    from mmlang3d.apis.loading import read_config
    from mmlang3d.zoo.checkpoints import find_checkpoint, read_checkpoint
    from mmlang3d.zoo.packing import with_half_matrices, write_checkpoint
    from mmlang3d.zoo.settings import check_same_model

    config, path = read_config(options.config), find_checkpoint(options.checkpoint)
    _check_out(options.out, path)
    content = read_checkpoint(path)
    meta = content.get("meta", {})
    check_same_model(meta, config, path)
    write_checkpoint(
        options.out, with_half_matrices(content.get("state_dict", content)), config, meta
    )
    print(f"{options.out}: {options.out.stat().st_size / 1e6:.1f} MB")
