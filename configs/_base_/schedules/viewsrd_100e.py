slow = dict(lr=5e-5)
optim_wrapper = dict(
    type="OptimWrapper",
    optimizer=dict(type="AdamW", lr=5e-4, weight_decay=0.01),
    constructor="NamedGroupsConstructor",
    paramwise_cfg=dict(
        text_encoder=slow,
        text_module=slow,
        scene_module=slow,
        fusion=slow,
        view_tokens=dict(weight_decay=0.0),
        vectors=dict(weight_decay=0.0),
    ),
)
param_scheduler = [dict(type="MultiStepLR", milestones=[40, 50, 60, 70, 80, 90], gamma=0.65)]
train_cfg = dict(type="EpochBasedTrainLoop", max_epochs=100, val_interval=5)
val_cfg = dict(type="ValLoop")
test_cfg = dict(type="SeededTestLoop")
auto_scale_lr = dict(enable=False, base_batch_size=24)
