# MMDetection3D's VoteNet head on the pre-trained superpoint backbone.
_base_ = [
    "../_base_/models/votenet.py",
    "../_base_/models/superpoint_backbone.py",
    "../_base_/datasets/scannet_detection.py",
    "../_base_/schedules/mix_36e.py",
    "../_base_/runtime.py",
]

custom_imports = dict(imports=["mmlang3d.plugin", "mmlang3d.point_ops"])

model = dict(
    backbone=dict(_base_.backbone, _delete_=True, init_cfg=_base_.pretrained),
    bbox_head=dict(
        vote_module_cfg=dict(in_channels=128),
        vote_aggregation_cfg=dict(mlp_channels=[128, 128, 128, 128]),
    ),
)
