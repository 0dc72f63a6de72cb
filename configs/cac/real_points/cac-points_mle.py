# Stage 2 of that model, on ScanRefer.
_base_ = ["./cac-points_detection.py"]

channels = _base_.channels
model = dict(
    query_bridge=dict(type="CaptionQueryBridge", dropout=0.0),
    caption_head=dict(
        type="PrefixCaptionHead",
        channels=channels,
        context=dict(
            _base_.layer, type="BidirectionalContext", attention=dict(type="LorentzAttention")
        ),
        language_model=dict(
            _base_.layer, type="PrefixLanguageModel", feedforward_channels=4 * channels
        ),
        memory_size=32,
        loss_caption=dict(type="CaptionLikelihoodLoss", loss_weight=20.0),
    ),
)

captions = dict(type="ScanReferCaptionDataset", split_file=None)
train_dataloader = dict(dataset=dict(captions, ann_file="scanrefer/train.json"))
val_dataloader = dict(dataset=dict(captions, ann_file="scanrefer/held_out.json"))
test_dataloader = dict(dataset=dict(captions, ann_file="scanrefer/val.json"))
val_evaluator = [dict(type="DenseCaptionMetric", meteor=False), dict(type="AlignedDetectionMetric")]
test_evaluator = [dict(type="DenseCaptionMetric"), dict(type="AlignedDetectionMetric")]

optim_wrapper = dict(paramwise_cfg=dict(detector=dict(lr=3e-4)))
train_cfg = dict(max_epochs=15, val_interval=5)
default_hooks = dict(checkpoint=dict(save_best="CIDEr@0.25"))
load_from = "work_dirs/cac-points_detection"
