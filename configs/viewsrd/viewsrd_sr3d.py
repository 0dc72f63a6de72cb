# ViewSRD on Sr3D, choosing among the ground-truth objects.
_base_ = [
    "../_base_/models/viewsrd.py",
    "../_base_/datasets/sr3d_grounding.py",
    "../_base_/schedules/viewsrd_100e.py",
    "../_base_/srd.py",
    "../_base_/viewsrd_runtime.py",
]

model = dict(head=dict(max_anchors=2))
