# Stage 3 of the Vote2Cap-DETR++ baseline on Nr3D.
_base_ = ["./cac-oh_scst_nr3d.py"]

model = dict(
    detector=dict(encoder=dict(attention=dict(type="DotProductAttention"))),
    caption_head=dict(context=None),
)
optim_wrapper = dict(clip_grad=dict(max_norm=0.1))
load_from = "work_dirs/vote2cap_mle_nr3d"
