"""Run by test_launching on two ranks, so that they start only once."""

import sys
from pathlib import Path

from mmengine.dist import get_rank
from mmengine.registry import RUNNERS
from support import epochs, load_config, run

from mmlang3d.compat.cpu_distributed import start_gloo

SMALL_CONFIGS = ("cac-small_detection", "cac-small_mle", "viewsrd-small_rooms")


def without_answers(results):
    """On rank 1, a sample has no box, no sentence and no right candidate."""
    sample = results["data_samples"]
    if get_rank() == 1 and "candidates" in sample:
        sample.set_metainfo({"answer_rows": [-1], "answer_labels": [""], "has_gt_objects": False})
    elif get_rank() == 1 and "gt_instances_3d" in sample:
        sample.gt_instances_3d = sample.gt_instances_3d[:0]
        sample.gt_pts_seg.pts_semantic_mask[:] = 18
    return results


def main(demo, out):
    data, launched = demo / "data", ("--launcher", "pytorch")
    start_gloo("pytorch", timeout=600)
    for name in (*SMALL_CONFIGS, "cac-small_scst", "target-classifier-small_rooms"):
        options = {"launcher": "pytorch", "work_dir": str(out / name), "load_from": None}
        options |= {"train_dataloader.dataset.indices": 4, "train_dataloader.batch_size": 2}
        options |= {"optim_wrapper.accumulative_counts": 2, **epochs(2)}
        runner = RUNNERS.build(load_config(name, data, **options))
        runner.train_dataloader.dataset.pipeline.transforms.append(without_answers)
        runner.train()
    odd = {"test_dataloader.dataset.indices": 11}
    assert run("test", "cac-small_scst", data, out / "cac", demo / "cac/model.pth", *launched) == 0
    assert (
        run(
            "test",
            "viewsrd-small_rooms",
            data,
            out / "viewsrd",
            demo / "viewsrd/model.pth",
            *launched,
            **odd,
        )
        == 0
    )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
