# Self-critical training of that model.
_base_ = ["../cac-sp_scst_scanrefer.py"]

train_dataloader = dict(num_workers=0, dataset=dict(ann_file="scanrefer/train_and_layouts.json"))
val_dataloader = dict(num_workers=0, dataset=dict(ann_file="scanrefer/held_out.json"))
test_dataloader = dict(num_workers=0, dataset=dict(ann_file="scanrefer/val.json"))
train_cfg = dict(max_epochs=4, val_interval=4)
load_from = "work_dirs/cac-sp-points_mle"
