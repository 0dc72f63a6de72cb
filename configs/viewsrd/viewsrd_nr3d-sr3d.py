# ViewSRD on Nr3D and Sr3D together. It is tested on Nr3D; to test it on Sr3D, use viewsrd_sr3d.
_base_ = ["./viewsrd_nr3d.py"]

nr3d = _base_.train_dataloader.dataset
sr3d = dict(
    nr3d,
    type="Sr3DGroundingDataset",
    ann_file="referit3d/sr3d.csv",
    sentence_cache="srd/sr3d.sqlite",
)
train_dataloader = dict(
    dataset=dict(
        _delete_=True,
        type="ConcatDataset",
        datasets=[nr3d, sr3d],
        ignore_keys=["rows", "decoupled_by"],
    )
)
