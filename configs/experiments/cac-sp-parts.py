# What each part of CAC-SP is worth. For cac/real_points/cac-sp-points_mle.py.
untrained = {"load_from": None}
# The context rows train a new caption head on one frozen detector, so they describe the same boxes.
# benchmarks/accuracy/real_points.py names the detector of the same seed's first row.
new_head = untrained | {
    "model.freeze_detector": True,
    "model.detector.init_cfg.type": "Pretrained",
    "model.detector.init_cfg.checkpoint": "mmlang3d://work_dirs/cac-sp-points_mle",
    "model.detector.init_cfg.prefix": "detector.",
    "optim_wrapper.paramwise_cfg": None,
    "train_cfg.max_epochs": 5,
}
attention = "model.caption_head.context.attention"

rows = {
    "CAC-SP": {},
    "No pre-training": untrained,
    "Dot-product backbone": untrained | {"model.detector.backbone.attention": None},
    "Lorentz context": new_head,
    "Lorentz by negated distance": new_head | {f"{attention}.score": "neg_distance"},
    "Dot-product context": new_head | {f"{attention}.type": "DotProductAttention"},
    "No context block": new_head | {"model.caption_head.context": None},
}
scores = ["CIDEr@0.5", "mAP@0.5", "CIDEr@0.25", "mAP@0.25"]
