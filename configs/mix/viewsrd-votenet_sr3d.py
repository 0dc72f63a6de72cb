# Our text encoder, view tokens and fusion, on the features of MMDetection3D's VoteNet. SRD is off.
# To start from a trained VoteNet that reads xyz and height, give the backbone
# init_cfg=dict(type="Pretrained", checkpoint=FILE, prefix="backbone.").
_base_ = ["./viewsrd-pointnet2-minilm_sr3d.py"]

model = dict(
    object_encoder=dict(
        _delete_=True,
        type="DetectorFeatureEncoder",
        out_channels=256,
        backbone=dict(type="PointNet2SASSG", in_channels=4),  # its defaults are VoteNet's
    )
)

scan = [
    dict(type="LoadCandidates", with_points=False),
    dict(type="LoadStoredScan", features=["height"]),
]
train_pipeline = [
    *scan,
    dict(type="SampleScanPoints", num_points=40000),
    dict(type="SelectContext", max_objects=52),
    dict(type="RandomQuarterTurn"),
    dict(type="PackGroundingInputs"),
]
test_pipeline = [
    *scan,
    dict(type="SampleScanPoints", num_points=40000, seed=0),
    dict(type="SelectContext", max_objects=88),
    dict(type="PackGroundingInputs"),
]
train_dataloader = dict(batch_size=8, dataset=dict(pipeline=train_pipeline))
val_dataloader = dict(batch_size=8, dataset=dict(pipeline=test_pipeline))
test_dataloader = val_dataloader
auto_scale_lr = dict(base_batch_size=8)
