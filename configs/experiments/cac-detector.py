# The CAC paper's ablations of the detector, and two of ours. For cac_detection_scannet.py.
encoder = "model.detector.encoder.attention"
plain_encoder = {f"{encoder}.type": "DotProductAttention"}
in_self = {"model.detector.decoder.self_attention.type": "ObliqueAttention"}
in_cross = {"model.detector.decoder.cross_attention.type": "ObliqueAttention"}
placements = {
    "Oblique encoder": {},
    "Oblique decoder self-attention": plain_encoder | in_self,
    "Oblique decoder cross-attention": plain_encoder | in_cross,
    "Oblique everywhere": in_self | in_cross,
    "Hyperbolic encoder": {f"{encoder}.type": "LorentzAttention"},
}

scores = ["mAP@0.5", "AR@0.5", "CIDEr@0.5"]
rows = placements | {
    "Oblique tau 0.5": {f"{encoder}.tau": 0.5},
    "Oblique tau 2": {f"{encoder}.tau": 2},
    "Ours: one head of four columns": {
        "model.detector.encoder.num_heads": 1,
        f"{encoder}.columns_per_head": 4,
    },
    "Ours: values left unnormalised": {f"{encoder}.normalize_value": False},
}
# The paper compares the placements by their captions, so each goes on to the second stage.
for name, overrides in placements.items():
    rows[f"{name}, with captions"] = dict(
        overrides, config="../cac/cac-o_mle_scanrefer.py", start_from=name
    )
