# What each part of CAC-SP is worth. For cac/real_points/cac-sp-points_mle.py.
# A row starts from no weights that learned with the part that it changes.
attention = "model.caption_head.context.attention"
new_head, untrained = {"load_from": "starter-cac"}, {"load_from": None}

rows = {
    "CAC-SP": {},
    "Lorentz context": new_head,
    "Lorentz by negated distance": new_head | {f"{attention}.score": "neg_distance"},
    "Dot-product context": new_head | {f"{attention}.type": "DotProductAttention"},
    "No context block": new_head | {"model.caption_head.context": None},
    "No pre-training": untrained,
    "Dot-product backbone": untrained | {"model.detector.backbone.attention": None},
}
scores = ["CIDEr@0.5", "mAP@0.5", "CIDEr@0.25", "mAP@0.25"]
