optim_wrapper = dict(
    type="OptimWrapper",
    optimizer=dict(type="AdamW", lr=1e-4, weight_decay=0.1),
    clip_grad=dict(max_norm=1.0),
    constructor="NamedGroupsConstructor",
    paramwise_cfg=dict(detector=dict(lr=1e-6)),
)
# The detector starts at the floor, and so stays there.
param_scheduler = [dict(type="CosineAnnealingLR", eta_min=1e-6, convert_to_iter_based=True)]
train_cfg = dict(type="EpochBasedTrainLoop", max_epochs=720)
val_cfg = dict(type="ValLoop")
test_cfg = dict(type="TestLoop")
auto_scale_lr = dict(enable=False, base_batch_size=8)
