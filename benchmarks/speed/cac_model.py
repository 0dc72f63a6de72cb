"""A whole training step and a whole prediction of paper-size CAC, on scene0000_00.

The weights are untrained, so every beam runs to the full 32 words. Exits with 1 if a target is
missed.
"""

from __future__ import annotations

import argparse
import os
import tempfile
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import torch
from measure import Work, describe_machine, median_seconds, verdict

SCAN = "scene0000_00"
BATCH = 2
VOCABULARY_SIZE = 3433  # ScanRefer's


def prepare(
    name: str, data: Path, store: Path, device: str, **overrides: Any
) -> tuple[Any, Any, Any]:
    """The model, its optimiser and a batch."""
    from mmdet3d.registry import DATASETS, MODELS
    from mmengine import Config, MMLogger
    from mmengine.dataset import pseudo_collate
    from mmengine.optim import build_optim_wrapper
    from mmengine.registry import init_default_scope

    from mmlang3d.utils.files import shipped

    MMLogger.get_current_instance().setLevel("ERROR")
    config = Config.fromfile(shipped(f"configs/cac/{name}.py"))
    config.merge_from_dict(overrides)
    config.model.caption_head.vocabulary = [f"w{n}" for n in range(VOCABULARY_SIZE - 4)]
    config.train_dataloader.dataset.update(
        data_root=str(data),
        store=str(store),
        ann_file="referit3d/sr3d_train_part.csv",  # describes the most objects of this scan
        scan_ids=[SCAN],
    )
    init_default_scope("mmdet3d")
    torch.manual_seed(0)
    model = MODELS.build(config.model).to(device)
    dataset = DATASETS.build(config.train_dataloader.dataset)
    batch = pseudo_collate([dataset[0] for _ in range(BATCH)])
    return model, build_optim_wrapper(model, config.optim_wrapper), batch


def training_steps(*place: Any) -> dict[str, Work]:
    dense: dict[str, Any] = {"model.detector.encoder.attention.backend": "reference"}
    setups = {
        "CAC(O&H)": prepare("cac-oh_mle_scanrefer", *place),
        "baseline, dense masked attention": prepare("vote2cap_mle_scanrefer", *place, **dense),
        "baseline, radius attention": prepare("vote2cap_mle_scanrefer", *place),
    }
    return {
        name: partial(model.train_step, batch, step)
        for name, (model, step, batch) in setups.items()
    }


@torch.no_grad()
def captioning(data: Path, store: Path, device: str, profile: bool) -> bool:
    from mmlang3d.cac.detector import scene_features

    from mmlang3d.models.task_modules.targets import box_targets

    model, _, batch = prepare("cac-oh_mle_scanrefer", data, store, device)
    batch = model.eval().data_preprocessor(
        {
            "inputs": {"points": batch["inputs"]["points"][:1]},
            "data_samples": batch["data_samples"][:1],
        }
    )
    output = model.extract_feat(batch["inputs"])
    # Untrained boxes are huge, and NMS would keep unrealistically few: keep one per GT object.
    kept = model.detector.match(output, box_targets(batch["data_samples"])).query
    everything = torch.arange(output.boxes.shape[2], device=device)
    captions = {}

    def caption(queries: torch.Tensor, use_cache: bool) -> None:
        chosen = torch.stack([torch.zeros_like(queries), queries], dim=1)
        captions[use_cache] = model.caption_head.predict(scene_features(output), chosen, use_cache)

    works: dict[str, Work] = {
        "detection and NMS": lambda: model.detector.select(model.extract_feat(batch["inputs"])),
        f"{len(kept)} kept boxes, cached": partial(caption, kept, True),
    }
    if profile:
        print_profile(lambda: [work() for work in works.values()])
    works[f"all {len(everything)} proposals, uncached"] = partial(caption, everything, False)
    _, ours, plain = report("Prediction of one scene", works, device, rounds=1)
    same = sum(a == captions[False][q] for a, q in zip(captions[True], kept.tolist(), strict=True))
    fast = verdict("uncached / ours", plain / ours, at_least=20)
    return verdict("kept boxes with the same caption", same, at_least=len(kept)) and fast


def report(title: str, works: dict[str, Work], device: str, rounds: int) -> list[float]:
    times = median_seconds(works, device, rounds)
    print(f"\n{title}", *(f"  {name:<36}{t:8.3f} s" for name, t in times.items()), sep="\n")
    return list(times.values())


def print_profile(work: Work) -> None:
    work()
    with torch.profiler.profile() as profiler:
        work()
    print(profiler.key_averages().table(sort_by="self_cpu_time_total", row_limit=15))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--only", choices=["training", "captioning"])
    parser.add_argument("--profile", action="store_true", help="also list the costliest ops")
    parser.add_argument("--data", type=Path, default=os.environ.get("MMLANG3D_TEST_DATA"))
    options = parser.parse_args()
    if options.data is None:
        parser.error("give --data, or set MMLANG3D_TEST_DATA")
    from mmlang3d.preparation import convert

    warnings.simplefilter("ignore")
    print(describe_machine(options.device))
    results = []
    with tempfile.TemporaryDirectory() as store:
        convert.convert(convert.scannet_jobs(options.data / "scannet/scans" / SCAN), Path(store))
        place = (options.data, Path(store), options.device)
        if options.only != "captioning":
            steps = training_steps(*place)
            if options.profile:
                print_profile(steps["CAC(O&H)"])
            ours, dense, _ = report(f"Stage 2 step, batch {BATCH}", steps, options.device, rounds=5)
            results.append(verdict("CAC(O&H) / dense baseline", ours / dense, at_most=1))
        if options.only != "training":
            results.append(captioning(*place, options.profile))
    return int(not all(results))


if __name__ == "__main__":
    raise SystemExit(main())
