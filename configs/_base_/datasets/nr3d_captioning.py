_base_ = ["./scanrefer_captioning.py"]

# One file holds both splits; ScanNet's lists divide it.
train_dataloader = dict(
    dataset=dict(
        type="Nr3DCaptionDataset",
        ann_file="referit3d/nr3d.csv",
        split_file="scannet/splits/scannetv2_train.txt",
    )
)
val_dataloader = dict(
    dataset=dict(
        type="Nr3DCaptionDataset",
        ann_file="referit3d/nr3d.csv",
        split_file="scannet/splits/scannetv2_val.txt",
    )
)
test_dataloader = val_dataloader
