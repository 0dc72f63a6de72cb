_base_ = ["./cac_detector.py"]

model = dict(
    query_bridge=dict(type="CaptionQueryBridge", dropout=0.3),
    caption_head=dict(
        type="PrefixCaptionHead",
        channels=256,
        context=dict(
            type="BidirectionalContext",
            channels=256,
            num_heads=4,
            dropout=0.1,
            attention=dict(type="LorentzAttention"),
        ),
        language_model=dict(
            type="PrefixLanguageModel",
            channels=256,
            num_layers=2,
            num_heads=4,
            feedforward_channels=1024,
            dropout=0.1,
        ),
        memory_size=128,
        beam_size=5,
        max_length=32,
        loss_caption=dict(type="CaptionLikelihoodLoss", loss_weight=5.0),
    ),
)
