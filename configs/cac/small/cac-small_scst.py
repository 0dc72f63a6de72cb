# Stage 3 of `demo --from-scratch`.
_base_ = ["./cac-small_mle.py"]

model = dict(
    freeze_detector=True,
    caption_head=dict(
        reward=dict(type="CiderReward"), loss_caption=dict(type="SelfCriticalLoss", loss_weight=5.0)
    ),
)
optim_wrapper = dict(optimizer=dict(lr=5e-5))
param_scheduler = None
train_cfg = dict(max_epochs=1)
load_from = "work_dirs/cac-small_mle"
