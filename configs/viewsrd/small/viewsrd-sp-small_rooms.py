# The demo: ViewSRD-SP, fine-tuned briefly on generated rooms.
_base_ = ["../viewsrd-sp_sr3d.py"]

# A flipped room would be encoded a second time.
_base_.train_dataloader.dataset.pipeline[1].flip = 0.0

# No validation: the held-out rooms influence nothing.
val_dataloader = val_evaluator = val_cfg = None
default_hooks = dict(logger=dict(interval=25), checkpoint=dict(interval=7, save_best=None))
_base_.param_scheduler[0].end = 10
train_cfg = dict(max_epochs=7)
