# Stage 2 of CAC(O&H) on ScanRefer.
_base_ = [
    "../_base_/models/cac_captioner.py",
    "../_base_/datasets/scanrefer_captioning.py",
    "../_base_/schedules/cac_mle_720e.py",
    "../_base_/cac_runtime.py",
]

load_from = "work_dirs/cac_detection_scannet"
train_cfg = dict(val_interval=28)  # about 2,000 steps
default_hooks = dict(checkpoint=dict(save_best="CIDEr@0.5"))

# As in Vote2Cap-DETR, a flipped room keeps its "left" and "right".
_base_.train_dataloader.dataset.pipeline[1].swap_sides = False
