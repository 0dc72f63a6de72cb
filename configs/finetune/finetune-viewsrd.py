# Fine-tunes the starter grounder on your own boxes. docs/fine-tuning.md sets its classes.
_base_ = ["../starter/starter-viewsrd.py"]

load_from = "starter-viewsrd"
own = dict(store="store", proposals=None)
train_dataloader = dict(batch_size=32, dataset=dict(own, ann_file="train.csv"))
test_dataloader = dict(dataset=dict(own, ann_file="val.csv"))

optim_wrapper = dict(optimizer=dict(lr=3e-4), paramwise_cfg=dict(text_encoder=dict(lr=1e-4)))
train_cfg = dict(max_iters=500)
param_scheduler = [
    dict(type="LinearLR", start_factor=0.1, end=10, by_epoch=False),
    dict(type="CosineAnnealingLR", eta_min=1e-5, by_epoch=False),
]
default_hooks = dict(logger=dict(interval=50), checkpoint=dict(interval=250))
auto_scale_lr = dict(base_batch_size=32)
