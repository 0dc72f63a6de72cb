# Fine-tunes the starter captioner on your own scans. docs/fine-tuning.md sets its classes.
_base_ = ["../starter/starter-cac_captioning.py"]

train_dataloader = dict(dataset=dict(store="store", ann_file="train.csv"))
test_dataloader = dict(dataset=dict(store="store", ann_file="val.csv"))

train_cfg = dict(_delete_=True, type="IterBasedTrainLoop", max_iters=1000)
param_scheduler = [
    dict(type="LinearLR", start_factor=0.1, end=10, by_epoch=False),
    dict(type="CosineAnnealingLR", eta_min=1e-5, by_epoch=False),
]
default_hooks = dict(logger=dict(interval=50), checkpoint=dict(by_epoch=False, interval=250))
log_processor = dict(by_epoch=False)
