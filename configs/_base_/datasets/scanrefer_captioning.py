_base_ = ["./scannet_detection.py"]

train_pipeline = [
    dict(type="LoadStoredScan"),
    dict(type="RandomScanFlip", prob=0.5),
    dict(type="RandomScanRotation", max_degrees=5),
    dict(type="SampleScanPoints", num_points=40000),
    dict(type="PackScanInputs", furthest_points=2048),
]

train_dataloader = dict(
    dataset=dict(
        type="ScanReferCaptionDataset",
        ann_file="scanrefer/ScanRefer_filtered_train.json",
        split_file=None,
        pipeline=train_pipeline,
    )
)
val_dataloader = dict(
    dataset=dict(
        type="ScanReferCaptionDataset",
        ann_file="scanrefer/ScanRefer_filtered_val.json",
        split_file=None,
    )
)
test_dataloader = val_dataloader

# Checkpoints are chosen by CIDEr, so validation need not wait for Java.
val_evaluator = [dict(type="DenseCaptionMetric", meteor=False), dict(type="AlignedDetectionMetric")]
test_evaluator = [dict(type="DenseCaptionMetric"), dict(type="AlignedDetectionMetric")]
