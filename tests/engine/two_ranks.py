"""Run by test_launching on two ranks, so that they start only once."""

import sys
from pathlib import Path

import numpy as np
import torch
from mmengine.dist import get_rank
from mmengine.registry import RUNNERS
from support import batch_of, build, epochs, load_config, losses_and_gradients, run

from mmlang3d.compat.cpu_distributed import start_gloo, wrap_without_devices

GRADIENT_CASES = ("cac-small_detection", "cac-small_mle", "viewsrd-small_rooms")


def frozen_case(name, data):
    """The same model and two samples in every process, with no BatchNorm update and no draw."""
    torch.manual_seed(0)
    np.random.seed(0)
    model, dataset = build(load_config(name, data))
    for module in model.modules():
        if (
            isinstance(module, torch.nn.BatchNorm1d)
            or type(module).__name__ == "TextualAggregation"
        ):
            module.eval()
    items = [dataset[0], dataset[len(dataset) - 1]]
    for sample in (item["data_samples"] for item in items):
        if "descriptions" in sample:
            sample.set_metainfo(
                {"descriptions": {k: v[:1] for k, v in sample.descriptions.items()}}
            )
    return model, items


def joined_gradients(name, data):
    model, items = frozen_case(name, data)
    return losses_and_gradients(model, batch_of(items, 0, 1))[1]


def save_shared_gradients(name, data, out):
    model, items = frozen_case(name, data)
    batch = model.data_preprocessor(batch_of(items, get_rank()), True)
    wrapped = wrap_without_devices(model, find_unused_parameters=False)
    model.parse_losses(wrapped(**batch, mode="loss"))[0].backward()
    gradients = {key: p.grad for key, p in model.named_parameters() if p.requires_grad}
    torch.save(gradients, out / f"{name}.{get_rank()}.grad")


def without_answers(results):
    """On rank 1, a sample has no box, no sentence and no right candidate."""
    sample = results["data_samples"]
    if get_rank() == 1 and "candidates" in sample:
        sample.set_metainfo({"answer_rows": [-1], "answer_labels": [""], "has_true_objects": False})
    elif get_rank() == 1 and "gt_instances_3d" in sample:
        sample.gt_instances_3d = sample.gt_instances_3d[:0]
        sample.gt_pts_seg.pts_semantic_mask[:] = 18
    return results


def main(demo, out):
    data, launched = demo / "data", ("--launcher", "pytorch")
    start_gloo("pytorch", timeout=600)
    for name in GRADIENT_CASES:
        save_shared_gradients(name, data, out)
    for name in (*GRADIENT_CASES, "cac-small_scst", "target-classifier-small_rooms"):
        options = {"launcher": "pytorch", "work_dir": str(out / name), "load_from": None}
        options |= {"train_dataloader.dataset.indices": 4, "train_dataloader.batch_size": 1}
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
