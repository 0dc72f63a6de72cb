# The Vote2Cap-DETR++ baseline as speed is measured against it: with dense masks, in eager float32.
_base_ = ["../cac/vote2cap_mle_scanrefer.py"]

gpu_step = None
model = dict(
    data_preprocessor=dict(type="Det3DDataPreprocessor"),
    detector=dict(encoder=dict(attention=dict(backend="reference"))),
)
optim_wrapper = dict(optimizer=dict(foreach=True))
_base_.train_dataloader.dataset.pipeline[-1].furthest_points = 0
