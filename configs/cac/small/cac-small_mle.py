# Stage 2 of `demo --from-scratch`.
_base_ = ["./cac-small_detection.py"]

channels = _base_.channels
model = dict(
    query_bridge=dict(type="CaptionQueryBridge", dropout=0.0),
    caption_head=dict(
        type="PrefixCaptionHead",
        channels=channels,
        context=dict(
            type="BidirectionalContext",
            channels=channels,
            num_heads=2,
            dropout=0.0,
            attention=dict(type="LorentzAttention"),
        ),
        language_model=dict(
            type="PrefixLanguageModel",
            channels=channels,
            num_heads=2,
            feedforward_channels=128,
            dropout=0.0,
        ),
        memory_size=32,
        loss_caption=dict(type="CaptionLikelihoodLoss", loss_weight=100.0),
    ),
)

train_dataloader = dict(
    dataset=dict(
        type="ScanReferCaptionDataset",
        ann_file="scanrefer/ScanRefer_filtered_train.json",
        split_file=None,
    )
)
test_dataloader = dict(
    dataset=dict(
        type="ScanReferCaptionDataset",
        ann_file="scanrefer/ScanRefer_filtered_val.json",
        split_file=None,
    )
)
test_evaluator = [
    dict(type="DenseCaptionMetric", meteor=False, control_rounds=5),
    dict(type="AlignedDetectionMetric"),
]

optim_wrapper = dict(
    constructor="NamedGroupsConstructor", paramwise_cfg=dict(detector=dict(lr=2e-3))
)
train_cfg = dict(max_epochs=14)
load_from = "work_dirs/cac-small_detection"
