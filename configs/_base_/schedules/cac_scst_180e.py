optim_wrapper = dict(
    type="OptimWrapper",
    optimizer=dict(type="AdamW", lr=1e-6, weight_decay=0.1),
    clip_grad=dict(max_norm=1.0),
    constructor="FusedAdamWConstructor",
)
train_cfg = dict(type="EpochBasedTrainLoop", max_epochs=180)
val_cfg = dict(type="ValLoop")
test_cfg = dict(type="TestLoop")
auto_scale_lr = dict(enable=False, base_batch_size=2)
