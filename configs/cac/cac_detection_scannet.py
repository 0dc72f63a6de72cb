# Stage 1 of CAC(O) and CAC(O&H), for both caption data sets.
_base_ = [
    "../_base_/models/cac_detector.py",
    "../_base_/datasets/scannet_detection.py",
    "../_base_/schedules/cac_detection_1080e.py",
    "../_base_/cac_runtime.py",
]

default_hooks = dict(checkpoint=dict(save_best="mAP@0.5"))
