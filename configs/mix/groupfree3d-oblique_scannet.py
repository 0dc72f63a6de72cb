# MMDetection3D's GroupFree3D, with oblique attention in its decoder.
_base_ = [
    "mmdet3d::_base_/models/groupfree3d.py",
    "../_base_/datasets/scannet_detection.py",
    "../_base_/schedules/mix_36e.py",
    "../_base_/runtime.py",
]

custom_imports = dict(imports=["mmlang3d.plugin", "mmlang3d.point_ops"])

model = dict(
    backbone=dict(in_channels=10),  # xyz, colour, normal, height
    bbox_head=dict(
        transformerlayers=dict(attn_cfgs=dict(type="ObliqueAttention", tau=0.1)),
        num_classes=18,
        size_cls_agnostic=True,
        size_reg_loss=dict(type="mmdet.SmoothL1Loss", reduction="sum", loss_weight=10.0),
        bbox_coder=dict(
            type="GroupFree3DBBoxCoder",
            num_sizes=18,
            num_dir_bins=1,
            with_rot=False,
            size_cls_agnostic=True,
            mean_sizes=[[1.0, 1.0, 1.0]] * 18,  # unused, since sizes do not follow the class
        ),
    ),
    test_cfg=dict(per_class_proposal=False),
)

# In mmdet3d 1.4.0 the head writes every scene of a batch into one result.
val_dataloader = dict(batch_size=1)
test_dataloader = val_dataloader
