# ViewSRD-SP on the scans of benchmarks/accuracy/real_points.py. Only the data and the epochs
# differ. It validates on train scans that are set aside, and is tested on the val scans.
_base_ = ["../viewsrd-sp_nr3d.py"]

nr3d = dict(_base_.train_dataloader.dataset, split_file="scannet/splits/train_and_layouts.txt")
scanrefer = dict(
    nr3d, type="ScanReferGroundingDataset", ann_file="scanrefer/train_and_layouts.json"
)
train_dataloader = dict(
    dataset=dict(
        _delete_=True, type="ConcatDataset", datasets=[nr3d, scanrefer], ignore_keys=["rows"]
    )
)
val_dataloader = dict(dataset=dict(split_file="scannet/splits/held_out.txt"))
test_dataloader = dict(dataset=dict(split_file="scannet/splits/val.txt"))
train_cfg = dict(max_epochs=8, val_interval=2)
