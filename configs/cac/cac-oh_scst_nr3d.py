# Stage 3 of CAC(O&H) on Nr3D.
_base_ = [
    "../_base_/models/cac_self_critical.py",
    "../_base_/datasets/nr3d_captioning.py",
    "../_base_/schedules/cac_scst_180e.py",
    "../_base_/cac_runtime.py",
]

load_from = "work_dirs/cac-oh_mle_nr3d"
train_dataloader = dict(batch_size=2)
train_cfg = dict(val_interval=8)  # about 2,000 steps
default_hooks = dict(checkpoint=dict(save_best="CIDEr@0.5"))

# As in Vote2Cap-DETR, a flipped room keeps its "left" and "right".
_base_.train_dataloader.dataset.pipeline[1].swap_sides = False
