# MMDetection3D's H3DNet, for our points and classes.
_base_ = ["mmdet3d::_base_/models/h3dnet.py"]

head = dict(
    num_classes=18,
    bbox_coder=dict(
        type="PartialBinBasedBBoxCoder",
        num_sizes=18,
        num_dir_bins=1,
        with_rot=False,
        mean_sizes=[[0.9, 0.9, 0.9]] * 18,  # metres; the head learns each class's own
    ),
)
model = dict(
    backbone=dict(backbones=dict(in_channels=10)),  # xyz, colour, normal, height
    rpn_head=head,
    roi_head=dict(bbox_head=head),
)
