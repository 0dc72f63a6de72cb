# Stage 3 of the Vote2Cap-DETR++ baseline on ScanRefer.
_base_ = ["./cac-oh_scst_scanrefer.py"]

model = dict(
    detector=dict(encoder=dict(attention=dict(type="DotProductAttention"))),
    caption_head=dict(context=None),
)
optim_wrapper = dict(clip_grad=dict(max_norm=0.1))
load_from = "work_dirs/vote2cap_mle_scanrefer"
