# MMDetection3D's 3DSSD, for our points and classes. Its distances are for streets, and are scaled
# down here for rooms; they are not tuned.
_base_ = ["mmdet3d::_base_/models/3dssd.py"]

model = dict(
    backbone=dict(
        in_channels=10,  # xyz, colour, normal, height
        radii=((0.05, 0.1, 0.2), (0.1, 0.2, 0.4), (0.4, 0.8, 1.2)),
    ),
    bbox_head=dict(
        num_classes=18,
        bbox_coder=dict(type="AnchorFreeBBoxCoder", num_dir_bins=1, with_rot=False),
        vote_module_cfg=dict(vote_xyz_range=(1.0, 1.0, 1.0)),
        vote_aggregation_cfg=dict(radii=(0.8, 1.6)),
    ),
    test_cfg=dict(
        nms_cfg=dict(_delete_=True, type="nms", iou_threshold=0.25), per_class_proposal=False
    ),
)
