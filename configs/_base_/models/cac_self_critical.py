_base_ = ["./cac_captioner.py"]

model = dict(
    freeze_detector=True,
    caption_head=dict(
        reward=dict(type="CiderReward"),
        loss_caption=dict(type="SelfCriticalLoss"),
        max_rewarded=32,
    ),
)
