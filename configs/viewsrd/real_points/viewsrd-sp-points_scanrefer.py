# That model goes on to ScanRefer from raw points, with the detector of cac-sp-points_mle.py.
_base_ = ["../viewsrd-sp_scanrefer.py"]

detector = dict(
    box_head=dict(num_classes=18),
    init_cfg=dict(checkpoint="mmlang3d://work_dirs/cac-sp-points_mle"),
)
model = dict(object_encoder=dict(detector=detector))
train_dataloader = dict(dataset=dict(ann_file="scanrefer/train_and_layouts.json"))
val_dataloader = dict(dataset=dict(ann_file="scanrefer/held_out.json"))
test_dataloader = dict(dataset=dict(ann_file="scanrefer/val.json"))
train_cfg = dict(max_epochs=2)
load_from = "work_dirs/viewsrd-sp-points_nr3d"
