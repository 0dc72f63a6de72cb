# The starter's detector goes on learning, and CAC's caption head joins it to learn sentences.
_base_ = ["./starter-cac_detection.py"]

channels = _base_.channels
model = dict(
    detector=dict(mirror=False),  # or "left" and "right" would no longer hold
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
            num_heads=4,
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
cut = [dict(type="RandomScanPose"), dict(type="PackScanPatches")]
train_pipeline = [_base_.load, dict(type="ReuseSteps", transforms=cut, times=6)]
train_dataloader = dict(
    dataset=dict(
        captions, ann_file="scanrefer/ScanRefer_filtered_train.json", pipeline=train_pipeline
    )
)
test_dataloader = dict(dataset=dict(captions, ann_file="scanrefer/ScanRefer_filtered_val.json"))
test_evaluator = [
    dict(type="DenseCaptionMetric", meteor=False),
    dict(type="AlignedDetectionMetric"),
]

optim_wrapper = dict(
    optimizer=dict(lr=3e-3),
    constructor="NamedGroupsConstructor",
    paramwise_cfg=dict(detector=dict(lr=1.5e-3)),
)
train_cfg = dict(max_epochs=2)
load_from = "starter-cac"
inference = dict(describe=False, min_score=0.1)
