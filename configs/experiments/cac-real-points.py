# CAC's two geometries, and other readings of the second. For real_points/cac-points_mle.py.
# The rows differ in their attention alone: all have the context block and one gradient clip.
attention = "model.caption_head.context.attention"
flat_encoder = {"model.detector.encoder.attention.type": "DotProductAttention"}
flat_context = {f"{attention}.type": "DotProductAttention"}
learned = {f"{attention}.learn_c": True, f"{attention}.learn_tau": True}
detector = {"config": "../cac/real_points/cac-points_detection.py"}
oblique = {"start_from": "Oblique detector"}

captioners = {
    "Dot product": flat_encoder | flat_context | {"start_from": "Dot-product detector"},
    "Oblique": oblique | flat_context,
    "Oblique and Lorentz": oblique,
    # At this temperature, every key has the same logit in float32.
    "Lorentz forced uniform": oblique | {f"{attention}.tau": 1e12},
    "Lorentz with learned c and tau": oblique | learned,
    "Lorentz by negated distance": oblique | learned | {f"{attention}.score": "neg_distance"},
}
rows = {"Dot-product detector": detector | flat_encoder, "Oblique detector": detector, **captioners}
for name, overrides in captioners.items():
    rows[f"{name}, self-critical"] = dict(
        overrides, config="../cac/real_points/cac-points_scst.py", start_from=name
    )

scores = []
for iou in (0.25, 0.5):
    scores += [f"{name}@{iou}" for name in ("mAP", "CIDEr", "BLEU-4", "METEOR", "ROUGE-L")]
