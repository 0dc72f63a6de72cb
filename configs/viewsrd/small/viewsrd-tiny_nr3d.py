# Half as wide, so that two cores finish the fifteen runs of experiments/viewsrd-parts.py in hours.
_base_ = ["./viewsrd-small_nr3d.py"]

layer = dict(num_heads=2, feedforward_channels=128)
model = dict(
    channels=64,
    object_encoder=dict(channels=64),
    text_module=layer,
    scene_module=layer,
    fusion=layer,
)
optim_wrapper = dict(optimizer=dict(lr=2e-3))
train_cfg = dict(max_epochs=3)
