# The CAC paper's ablations of the context block, and four of ours. For cac-oh_mle_scanrefer.py.
# Each row starts from the detector in work_dirs/cac_detection_scannet.
attention = "model.caption_head.context.attention"
nr3d = {"config": "../cac/cac-oh_mle_nr3d.py"}

scores = ["CIDEr@0.5", "BLEU-4@0.5", "METEOR@0.5", "ROUGE-L@0.5"]
rows = {
    "CAC(O&H)": {},
    "CAC(O)": {"config": "../cac/cac-o_mle_scanrefer.py"},
    "V1: OAC asks IF": {"config": "../cac/ablations/wiring-v1_mle_scanrefer.py"},
    "V2: IF asks OAC": {"config": "../cac/ablations/wiring-v2_mle_scanrefer.py"},
    "V3: CF asks IF": {"config": "../cac/ablations/wiring-v3_mle_scanrefer.py"},
    "V4: CAC(O) as V1": {"config": "../cac/ablations/wiring-v4_mle_scanrefer.py"},
    "V4 under SCST": {
        "config": "../cac/cac-o_scst_scanrefer.py",
        "start_from": "V4: CAC(O) as V1",
        "model.caption_head.context.cao_query": "oac",
    },
    "Nr3D, tau 1": nr3d,
    "Nr3D, tau 2": nr3d | {f"{attention}.tau": 2},
    "Nr3D, tau 0.1": nr3d | {f"{attention}.tau": 0.1},
    "Nr3D, tau 0.1, c 2": nr3d | {f"{attention}.tau": 0.1, f"{attention}.c": 2},
    "Nr3D, tau 0.1, c 0.5": nr3d | {f"{attention}.tau": 0.1, f"{attention}.c": 0.5},
    "Ours: softmax of the negated distance": {f"{attention}.score": "neg_distance"},
    "Ours: tangent mean of values": {f"{attention}.aggregation": "tangent"},
    "Ours: learned c and tau": {f"{attention}.learn_c": True, f"{attention}.learn_tau": True},
    "Ours: no flipped rooms": {"train_dataloader.dataset.pipeline.1.prob": 0},
}
