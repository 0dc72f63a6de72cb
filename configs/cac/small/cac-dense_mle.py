# Stage 2: the detector goes on learning, and a caption head joins it.
_base_ = ["./cac-dense_detection.py"]

channels = _base_.channels
model = dict(
    caption_head=dict(
        type="PrefixCaptionHead",
        channels=channels,
        context=dict(
            type="BidirectionalContext",
            channels=channels,
            num_heads=1,
            dropout=0.0,
            attention=dict(type="LorentzAttention"),
        ),
        language_model=dict(
            type="PrefixLanguageModel",
            channels=channels,
            num_heads=3,
            feedforward_channels=2 * channels,
            dropout=0.0,
        ),
        memory_size=32,
        beam_size=3,
        max_length=24,
        loss_caption=dict(type="CaptionLikelihoodLoss", loss_weight=3.0),
    ),
)

captions = dict(type="ScanReferCaptionDataset", split_file=None)
train_dataloader = dict(dataset=dict(captions, ann_file="scanrefer/ScanRefer_filtered_train.json"))
test_dataloader = dict(dataset=dict(captions, ann_file="scanrefer/ScanRefer_filtered_val.json"))
test_evaluator = [
    dict(type="DenseCaptionMetric", meteor=False),
    dict(type="AlignedDetectionMetric"),
]

optim_wrapper = dict(optimizer=dict(lr=2e-3), paramwise_cfg=dict(detector=dict(lr=1.5e-3)))
param_scheduler = [
    dict(type="LinearLR", start_factor=0.05, end=100, by_epoch=False),
    dict(type="CosineAnnealingLR", eta_min=1e-5, convert_to_iter_based=True),
]
train_cfg = dict(max_epochs=5)
load_from = "work_dirs/cac-dense_detection"
