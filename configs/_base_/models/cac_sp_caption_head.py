# CAC's caption head, with its Lorentz context block, at the superpoint backbone's width.
caption_head = dict(
    type="PrefixCaptionHead",
    channels=128,
    context=dict(
        type="BidirectionalContext",
        channels=128,
        num_heads=1,
        dropout=0.0,
        attention=dict(type="LorentzAttention"),
    ),
    language_model=dict(
        type="PrefixLanguageModel",
        channels=128,
        num_heads=4,
        feedforward_channels=256,
        dropout=0.1,
    ),
    memory_size=32,
    beam_size=3,
    max_length=32,
    loss_caption=dict(type="CaptionLikelihoodLoss", loss_weight=3.0),
)
