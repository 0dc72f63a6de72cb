# The shipped `cac-sp`: CAC's caption head learns template captions on the starter's detector.
_base_ = ["./starter-cac_captioning.py"]

model = dict(freeze_detector=True)
train_pipeline = [
    _base_.load,
    dict(type="PackSuperpoints"),
    dict(type="AugmentSuperpoints", gray=0.3),
]
train_dataloader = dict(dataset=dict(pipeline=train_pipeline))
train_cfg = dict(max_epochs=1)
