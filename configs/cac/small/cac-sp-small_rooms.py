# The demo: CAC-SP, fine-tuned briefly on generated rooms.
_base_ = ["../cac-sp_mle_scanrefer.py"]

train_dataloader = dict(batch_size=2, num_workers=0)
test_dataloader = dict(num_workers=0)
test_evaluator = [
    dict(type="DenseCaptionMetric", meteor=False, control_rounds=5),
    dict(type="AlignedDetectionMetric"),
]

# No validation: the held-out rooms influence nothing.
val_dataloader = val_evaluator = val_cfg = None
default_hooks = dict(logger=dict(interval=10), checkpoint=dict(interval=3, save_best=None))
_base_.param_scheduler[0].end = 3
train_cfg = dict(max_epochs=3)
