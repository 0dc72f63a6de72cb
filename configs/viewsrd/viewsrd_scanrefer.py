# ViewSRD on ScanRefer, choosing among the ground-truth objects.
_base_ = [
    "../_base_/models/viewsrd.py",
    "../_base_/datasets/scanrefer_grounding.py",
    "../_base_/schedules/viewsrd_100e.py",
    "../_base_/srd.py",
    "../_base_/viewsrd_runtime.py",
]

model = dict(head=dict(max_anchors=3))
param_scheduler = [dict(type="MultiStepLR", milestones=[15, 20], gamma=0.1)]
train_cfg = dict(max_epochs=30)
auto_scale_lr = dict(base_batch_size=32)
