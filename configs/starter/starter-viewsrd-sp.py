# The shipped `viewsrd-sp`: ViewSRD-SP on generated rooms and their template sentences.
_base_ = ["../viewsrd/viewsrd-sp_nr3d.py"]

model = dict(num_classes=160, object_encoder=dict(num_classes=160))

# One epoch meets a room too seldom to repay a second, flipped encoding.
_base_.train_dataloader.dataset.pipeline[1].flip = 0.0
sentences = dict(type="MultiTargetGroundingDataset", split_file=None)
train_dataloader = dict(dataset=dict(sentences, ann_file="grounding/train.json"))
test_dataloader = dict(dataset=dict(sentences, ann_file="grounding/val.json"))
val_dataloader = val_evaluator = val_cfg = None
train_cfg = dict(max_epochs=1)
default_hooks = dict(checkpoint=dict(save_best=None))
load_from = None
