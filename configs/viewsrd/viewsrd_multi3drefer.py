# ViewSRD on Multi3DRefer, among the ground-truth objects. MatchHead says whether a sentence means
# no object, one or several. Not in the paper; the schedule is ScanRefer's, and is not tuned.
_base_ = [
    "../_base_/models/viewsrd.py",
    "../_base_/datasets/multi3drefer_grounding.py",
    "../_base_/schedules/viewsrd_100e.py",
    "../_base_/viewsrd_runtime.py",
]

model = dict(head=dict(max_anchors=3), match_head=dict(type="MatchHead"))
param_scheduler = [dict(type="MultiStepLR", milestones=[15, 20], gamma=0.1)]
train_cfg = dict(max_epochs=30)
auto_scale_lr = dict(base_batch_size=32)
