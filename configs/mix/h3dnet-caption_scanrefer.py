# CAC's caption head on MMDetection3D's H3DNet, trained together.
_base_ = [
    "../_base_/models/h3dnet.py",
    "../_base_/models/stock_caption_head.py",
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
    caption_head=_base_.caption_head,
)
