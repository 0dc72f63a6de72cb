# CAC-SP on the scans of benchmarks/accuracy/real_points.py. Only the data and the epochs differ.
# It validates on train scans that are set aside, and is tested on the val scans.
_base_ = ["../cac-sp_mle_scanrefer.py"]

# On one core, no worker builds the superpoints meanwhile, so each build serves three epochs.
pipeline = [
    dict(type="ReuseSteps", transforms=_base_.train_pipeline[:-1], times=3),
    _base_.train_pipeline[-1],
]
# A real scan counts twice, and a room that is put together from borrowed objects once.
scans = [
    dict(_base_.train_dataloader.dataset, ann_file=f"scanrefer/{name}.json", pipeline=pipeline)
    for name in ("train", "train_and_layouts")
]
train_dataloader = dict(
    num_workers=0,
    dataset=dict(_delete_=True, type="ConcatDataset", datasets=scans, ignore_keys=["rows"]),
)
val_dataloader = dict(num_workers=0, dataset=dict(ann_file="scanrefer/held_out.json"))
test_dataloader = dict(num_workers=0, dataset=dict(ann_file="scanrefer/val.json"))
train_cfg = dict(max_epochs=10, val_interval=10)
