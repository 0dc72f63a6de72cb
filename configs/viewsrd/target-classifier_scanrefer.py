# The target classifier for ScanRefer.
_base_ = ["./target-classifier_nr3d.py"]

train_dataloader = dict(
    dataset=dict(ann_file="scanrefer/ScanRefer_filtered_train.json", split_file=None)
)
test_dataloader = dict(
    dataset=dict(ann_file="scanrefer/ScanRefer_filtered_val.json", split_file=None)
)
