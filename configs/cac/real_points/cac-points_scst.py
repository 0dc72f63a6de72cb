# Stage 3 of that model.
_base_ = ["./cac-points_mle.py"]

model = dict(
    freeze_detector=True,
    caption_head=dict(
        reward=dict(type="CiderReward"), loss_caption=dict(type="SelfCriticalLoss", loss_weight=5.0)
    ),
)
optim_wrapper = dict(optimizer=dict(lr=5e-5))
param_scheduler = None
train_cfg = dict(max_epochs=6, val_interval=2)
load_from = "work_dirs/cac-points_mle"
