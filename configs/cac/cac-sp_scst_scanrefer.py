# Self-critical training of CAC-SP's caption head on ScanRefer.
_base_ = ["./cac-sp_mle_scanrefer.py"]

model = dict(
    freeze_detector=True,
    caption_head=dict(
        reward=dict(type="CiderReward"),
        loss_caption=dict(type="SelfCriticalLoss"),
        max_rewarded=64,
    ),
)
optim_wrapper = dict(optimizer=dict(lr=4e-4, weight_decay=0.0), paramwise_cfg=dict(_delete_=True))
train_cfg = dict(max_epochs=10, val_interval=2)
load_from = "work_dirs/cac-sp_mle_scanrefer"
