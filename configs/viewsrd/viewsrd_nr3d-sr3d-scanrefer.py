# ViewSRD on Nr3D, Sr3D and ScanRefer together. It is validated and tested on Nr3D. To test it on
# another, give its checkpoint to viewsrd_sr3d or viewsrd_scanrefer, with model.head.max_anchors=7.
_base_ = ["./viewsrd_nr3d-sr3d.py"]

scanrefer = dict(
    _base_.nr3d,
    type="ScanReferGroundingDataset",
    ann_file="scanrefer/ScanRefer_filtered_train.json",
    sentence_cache="srd/scanrefer.sqlite",
)
train_dataloader = dict(dataset=dict(datasets=[_base_.nr3d, _base_.sr3d, scanrefer]))
