data_root = "{{$MMLANG3D_DATA:data}}"

train_pipeline = [
    dict(type="LoadCandidates"),
    dict(type="SelectContext", max_objects=52),
    dict(type="SampleObjectPoints", num_points=1024),
    dict(type="RandomQuarterTurn"),
    dict(type="PackGroundingInputs"),
]
test_pipeline = [
    dict(type="LoadCandidates"),
    dict(type="SelectContext", max_objects=88, in_tests=True),  # ReferIt3D's protocol
    dict(type="SampleObjectPoints", num_points=1024),
    dict(type="PackGroundingInputs"),
]

train_dataloader = dict(
    batch_size=24,
    num_workers=4,
    sampler=dict(type="DefaultSampler", shuffle=True),
    dataset=dict(
        type="Nr3DGroundingDataset",
        data_root=data_root,
        ann_file="referit3d/nr3d.csv",
        split_file="scannet/splits/scannetv2_train.txt",
        sentence_cache="srd/nr3d.sqlite",
        pipeline=train_pipeline,
    ),
)
val_dataloader = dict(
    batch_size=24,
    num_workers=4,
    sampler=dict(type="DefaultSampler", shuffle=False),
    dataset=dict(
        type="Nr3DGroundingDataset",
        data_root=data_root,
        ann_file="referit3d/nr3d.csv",
        split_file="scannet/splits/scannetv2_val.txt",
        sentence_cache="srd/nr3d.sqlite",
        pipeline=test_pipeline,
        test_mode=True,
    ),
)
test_dataloader = val_dataloader
val_evaluator = [dict(type="GroundingMetric", iou_thresholds=())]
test_evaluator = val_evaluator
