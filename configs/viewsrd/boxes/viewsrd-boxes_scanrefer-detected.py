# Tests viewsrd-boxes_nr3d on ScanRefer, among a detector's labelled boxes.
_base_ = ["./viewsrd-boxes_nr3d.py"]

test_dataloader = dict(
    dataset=dict(
        type="ScanReferGroundingDataset",
        ann_file="scanrefer/ScanRefer_filtered_val.json",
        split_file=None,
        proposals="scannet/val_detections.json",
    )
)
