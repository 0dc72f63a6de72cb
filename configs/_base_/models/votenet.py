# MMDetection3D's VoteNet, for our points and classes.
_base_ = ["mmdet3d::_base_/models/votenet.py"]

model = dict(
    backbone=dict(in_channels=10),  # xyz, colour, normal, height
    bbox_head=dict(
        num_classes=18,
        bbox_coder=dict(
            type="PartialBinBasedBBoxCoder",
            num_sizes=18,
            num_dir_bins=1,
            with_rot=False,
            mean_sizes=[[0.9, 0.9, 0.9]] * 18,  # metres; the head learns each class's own
        ),
    ),
    test_cfg=dict(per_class_proposal=False),
)
