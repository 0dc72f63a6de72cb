# Tests viewsrd-boxes_nr3d on ViGiL3D, among ground-truth boxes and labels.
_base_ = ["./viewsrd-boxes_nr3d.py"]

test_dataloader = dict(
    dataset=dict(
        type="MultiTargetGroundingDataset",
        ann_file="vigil3d/vigil3d_scannet.csv",
        split_file=None,
        check_labels=False,  # its authors name the objects in their own words
    )
)
