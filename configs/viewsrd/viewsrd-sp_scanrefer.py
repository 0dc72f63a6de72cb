# ViewSRD-SP on ScanRefer, from raw points: it chooses among its own detections. The detector is
# frozen, and is the shipped one. That of a trained CAC-SP is better: name its work folder after
# `mmlang3d://`, with num_classes=18.
_base_ = ["./viewsrd-sp_nr3d.py"]

detector = dict(
    type="SuperpointDetector",
    backbone=_base_.backbone,
    box_head=dict(type="SuperpointMaskHead", channels=128, num_classes=128, context_radius=3.0),
    min_score=0.05,
    init_cfg=dict(
        type="Pretrained",
        checkpoint="mmlang3d://starter-cac",
        prefix="detector.",
    ),
)
model = dict(object_encoder=dict(backbone=None, detector=detector, train_label_rate=0.0))

# The model picks each sentence's context, and its boxes follow only a flip of the whole scan.
train_pipeline = [*_base_.train_pipeline[:2], dict(type="PackGroundingInputs")]
sentences = dict(type="ScanReferGroundingDataset", split_file=None)
train_dataloader = dict(
    dataset=dict(
        sentences, ann_file="scanrefer/ScanRefer_filtered_train.json", pipeline=train_pipeline
    )
)
val_dataloader = dict(dataset=dict(sentences, ann_file="scanrefer/ScanRefer_filtered_val.json"))
test_dataloader = val_dataloader
val_evaluator = [dict(type="GroundingMetric")]
test_evaluator = val_evaluator
optim_wrapper = dict(optimizer=dict(lr=1e-3), paramwise_cfg=dict(text_encoder=dict(lr=3e-4)))
train_cfg = dict(max_epochs=16)
default_hooks = dict(checkpoint=dict(save_best="Acc@0.5"))
