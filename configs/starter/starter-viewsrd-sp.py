# The shipped `viewsrd-sp`: ViewSRD-SP on generated rooms and their template sentences.
_base_ = ["../viewsrd/viewsrd-sp_nr3d.py"]

model = dict(num_classes=160, object_encoder=dict(num_classes=160))

# It takes the rooms in order and meets each once, so none is encoded a second time, flipped.
_base_.train_dataloader.dataset.pipeline[1].flip = 0.0
sentences = dict(type="MultiTargetGroundingDataset", split_file=None)
train_dataloader = dict(
    sampler=dict(shuffle=False), dataset=dict(sentences, ann_file="grounding/train.json")
)
test_dataloader = dict(dataset=dict(sentences, ann_file="grounding/val.json"))
val_dataloader = val_evaluator = val_cfg = None
train_cfg = dict(_delete_=True, type="IterBasedTrainLoop", max_iters=350)
param_scheduler = [
    dict(type="LinearLR", start_factor=0.05, end=30, by_epoch=False),
    dict(type="PolyLR", eta_min=1e-5, by_epoch=False),
]
default_hooks = dict(checkpoint=dict(by_epoch=False, interval=100, save_best=None))
log_processor = dict(by_epoch=False)
load_from = None
