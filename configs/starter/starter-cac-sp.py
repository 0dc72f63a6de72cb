# The shipped `cac-sp`: CAC's caption head learns template captions on the starter's detector.
_base_ = ["./starter-cac_captioning.py"]

model = dict(freeze_detector=True)
train_pipeline = [
    _base_.load,
    dict(type="PackSuperpoints"),
    dict(type="AugmentSuperpoints", gray=0.3),
]
train_dataloader = dict(dataset=dict(pipeline=train_pipeline))
train_cfg = dict(_delete_=True, type="IterBasedTrainLoop", max_iters=250)
param_scheduler = [
    dict(type="LinearLR", start_factor=0.05, end=30, by_epoch=False),
    dict(type="PolyLR", eta_min=1e-5, by_epoch=False),
]
default_hooks = dict(checkpoint=dict(by_epoch=False, interval=100, save_best=None))
log_processor = dict(by_epoch=False)
