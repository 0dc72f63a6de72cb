# The backbone of the shipped weights. `pretrained` is its `init_cfg` under any other model.
backbone = dict(
    type="SuperpointBackbone",
    channels=128,
    layers=("near", "near", "far", "near", "far", 1.5, "far", "near"),
    attention=dict(type="ObliqueAttention", tau=0.25),
)
pretrained = dict(
    type="Pretrained", checkpoint="mmlang3d://starter-cac", prefix="detector.backbone."
)
