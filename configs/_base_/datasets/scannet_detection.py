data_root = "{{$MMLANG3D_DATA:data}}"

train_pipeline = [
    dict(type="LoadStoredScan"),
    dict(type="RandomScanFlip", prob=0.5),
    dict(type="RandomScanRotation", max_degrees=5),
    # The crop's threshold is meant for clouds of at most 50,000 points.
    dict(type="SampleScanPoints", num_points=50000, pad=False),
    dict(type="RandomCuboidCrop", min_points=30000),
    dict(type="SampleScanPoints", num_points=40000),
    dict(type="PackScanInputs", furthest_points=2048),
]
test_pipeline = [
    dict(type="LoadStoredScan"),
    dict(type="SampleScanPoints", num_points=40000, seed=0),
    dict(type="PackScanInputs"),
]

train_dataloader = dict(
    batch_size=8,
    num_workers=4,
    sampler=dict(type="DefaultSampler", shuffle=True),
    dataset=dict(
        type="ScanNetDetectionDataset",
        data_root=data_root,
        split_file="scannet/splits/scannetv2_train.txt",
        pipeline=train_pipeline,
    ),
)
val_dataloader = dict(
    batch_size=8,
    num_workers=4,
    sampler=dict(type="DefaultSampler", shuffle=False),
    dataset=dict(
        type="ScanNetDetectionDataset",
        data_root=data_root,
        split_file="scannet/splits/scannetv2_val.txt",
        pipeline=test_pipeline,
        test_mode=True,
    ),
)
test_dataloader = val_dataloader
val_evaluator = [dict(type="AlignedDetectionMetric")]
test_evaluator = val_evaluator
