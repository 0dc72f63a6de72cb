# CAC's caption head, without a context block, at the width of the stock detectors' features.
caption_head = dict(
    type="PrefixCaptionHead",
    channels=256,
    language_model=dict(type="PrefixLanguageModel", channels=256),
    loss_caption=dict(type="CaptionLikelihoodLoss", loss_weight=5.0),
)
