# CAC(O&H) on ScanRefer, starting from Vote2Cap-DETR++'s released captioner. We have not tuned it.
_base_ = ["./vote2cap-imported_scanrefer.py"]

model = dict(
    detector=dict(encoder=dict(attention=dict(type="ObliqueAttention"))),
    caption_head=dict(
        first_step="plain",
        context=dict(
            _delete_=True,
            type="BidirectionalContext",
            channels=256,
            attention=dict(type="LorentzAttention"),
        ),
    ),
)
# The encoder's attention changes its geometry, so the detector must move more than in stage 2.
optim_wrapper = dict(clip_grad=dict(max_norm=1.0), paramwise_cfg=dict(detector=dict(lr=5e-5)))
train_cfg = dict(max_epochs=180)
