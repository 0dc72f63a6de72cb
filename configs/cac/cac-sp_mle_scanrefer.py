# CAC-SP on ScanRefer: CAC's caption head on the superpoint detector. Both learn at once, from
# weights that were pre-trained on generated rooms.
_base_ = [
    "../_base_/models/superpoint_detector.py",
    "../_base_/models/cac_sp_caption_head.py",
    "../_base_/datasets/scanrefer_captioning.py",
    "../_base_/schedules/superpoint_muon.py",
    "../_base_/cac_runtime.py",
]

# ScanNet's boxes have no heading.
model = dict(
    detector=dict(min_score=0.02, box_head=dict(heading_weight=0)), caption_head=_base_.caption_head
)

load = dict(type="LoadStoredScan", features=["color"], color_scale=1)
train_pipeline = [
    load,
    dict(type="RandomScanPose", free_turn=0.0, margin=0.0),
    dict(type="PackSuperpoints"),
    dict(type="AugmentSuperpoints"),
]
test_pipeline = [load, dict(type="PackSuperpoints")]
tta_pipeline = [dict(type="RotatedViews", transforms=test_pipeline)]
train_dataloader = dict(batch_size=4, num_workers=2, dataset=dict(pipeline=train_pipeline))
val_dataloader = dict(batch_size=1, num_workers=2, dataset=dict(pipeline=test_pipeline))
test_dataloader = val_dataloader

optim_wrapper = dict(
    optimizer=dict(lr=3e-3),
    constructor="NamedGroupsConstructor",
    paramwise_cfg=dict(detector=dict(lr=1.5e-3)),
)
default_hooks = dict(logger=dict(interval=50), checkpoint=dict(save_best="CIDEr@0.5"))
load_from = "cac-sp"
inference = dict(views=4, min_score=0.25, surface_density=900)
