"""Draw a config's samples as the model gets them, after augmentation."""

from __future__ import annotations

import argparse
from pathlib import Path

from mmlang3d.utils.errors import UserError


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="mmlang3d browse_dataset", description=__doc__)
    parser.add_argument("config", metavar="CONFIG")
    parser.add_argument(
        "--out", type=Path, default=Path("work_dirs/browse"), help="default: %(default)s"
    )
    parser.add_argument("--split", choices=["train", "val", "test"], default="train")
    parser.add_argument("--count", type=int, default=8, help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=0, help="of the choice and the augmentation")
    parser.add_argument("--cfg-options", nargs="+", default=[], metavar="KEY=VALUE")
    options = parser.parse_args(arguments)
    import numpy as np
    from mmdet3d.registry import DATASETS
    from mmengine import DictAction
    from mmengine.registry import init_default_scope

    from mmlang3d.apis.loading import read_config
    from mmlang3d.datasets.wrappers import inner_datasets
    from mmlang3d.visualization.page import save_html
    from mmlang3d.visualization.samples import input_picture
    from mmlang3d.visualization.still import save_png

    config = read_config(options.config)
    DictAction([], "overrides")(parser, options, options.cfg_options)
    config.merge_from_dict(options.overrides)
    init_default_scope("mmdet3d")
    if not (loader := config.get(f"{options.split}_dataloader")):
        raise UserError(f"{options.config} has no {options.split}_dataloader.")
    dataset = DATASETS.build(loader.dataset)
    if "scan_id" not in dataset.get_data_info(0):
        raise UserError(f"The samples of {options.config} have no scan of ours to draw.")
    np.random.seed(options.seed)
    for index in np.random.permutation(len(dataset))[: max(0, options.count)].tolist():
        steps = inner_datasets(dataset)[0].pipeline.transforms
        picture = input_picture(dataset[index], steps)
        save_png(picture, path := options.out / f"{picture.title}_{index}.png")
        save_html(picture, path.with_suffix(".html"))
        print(path)
