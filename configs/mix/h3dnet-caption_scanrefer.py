# CAC's caption head on MMDetection3D's H3DNet, trained together.
_base_ = [
    "../_base_/models/h3dnet.py",
    "../_base_/datasets/scanrefer_captioning.py",
    "../_base_/schedules/mix_36e.py",
    "../_base_/runtime.py",
]

custom_imports = dict(imports=["mmlang3d.cac", "mmlang3d.point_ops"])

model = dict(
    _delete_=True,
    type="CAC",
    data_preprocessor=dict(type="Det3DDataPreprocessor"),
    detector=dict(type="StockDetectorAdapter", detector=_base_.model, channels=256),
    caption_head=dict(
        type="PrefixCaptionHead",
        channels=256,
        language_model=dict(type="PrefixLanguageModel", channels=256),
        loss_caption=dict(type="CaptionLikelihoodLoss", loss_weight=5.0),
    ),
)
