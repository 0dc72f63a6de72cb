# The starter's detector goes on learning, and CAC's caption head joins it to learn sentences.
_base_ = ["./starter-cac_detection.py", "../_base_/models/cac_sp_caption_head.py"]

model = dict(caption_head=_base_.caption_head)

captions = dict(type="ScanReferCaptionDataset", split_file=None)
build = [dict(type="RandomScanPose"), dict(type="PackSuperpoints")]
train_pipeline = [
    _base_.load,
    dict(type="ReuseSteps", transforms=build, times=6),
    dict(type="AugmentSuperpoints"),
]
train_dataloader = dict(
    dataset=dict(
        captions, ann_file="scanrefer/ScanRefer_filtered_train.json", pipeline=train_pipeline
    )
)
test_dataloader = dict(dataset=dict(captions, ann_file="scanrefer/ScanRefer_filtered_val.json"))
test_evaluator = [
    dict(type="DenseCaptionMetric", meteor=False),
    dict(type="AlignedDetectionMetric"),
]

optim_wrapper = dict(
    optimizer=dict(lr=3e-3),
    constructor="NamedGroupsConstructor",
    paramwise_cfg=dict(detector=dict(lr=1.5e-3)),
)
train_cfg = dict(max_epochs=2)
load_from = "starter-cac"
inference = dict(describe=False, min_score=0.1)
