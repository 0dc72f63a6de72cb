_base_ = ["./superpoint_backbone.py"]

model = dict(
    type="CAC",
    data_preprocessor=dict(type="BatchUploader"),
    detector=dict(
        type="SuperpointDetector",
        backbone=_base_.backbone,
        box_head=dict(type="SuperpointMaskHead", channels=128, num_classes=18, context_radius=3.0),
    ),
)
tta_model = dict(type="RotationTTAModel")
