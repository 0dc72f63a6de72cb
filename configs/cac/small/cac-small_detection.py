# Stage 1 of `demo --from-scratch`: CAC(O&H), cut down to train on two cores.
_base_ = ["../cac_detection_scannet.py"]

channels = 64
model = dict(
    detector=dict(
        tokenizer=dict(num_centers=512, radius=0.35, num_neighbors=16, widths=(32, channels)),
        encoder=dict(
            channels=channels,
            num_heads=2,
            dropout=0.0,
            radii=(0.64, 1.44),
            downsample=dict(
                in_channels=channels,
                num_centers=256,
                radius=0.7,
                num_neighbors=16,
                widths=(channels, channels),
            ),
        ),
        query_generator=dict(
            channels=channels,
            grouping=dict(in_channels=channels, num_centers=96, widths=(channels, channels)),
        ),
        decoder=dict(
            channels=channels,
            num_layers=2,
            num_heads=2,
            feedforward_channels=128,
            dropout=0.0,
            num_refinements=1,
            refinement_dropout=0.0,
        ),
        box_head=dict(channels=channels, dropout=0.0, loss_class=dict(loss_weight=5.0)),
    )
)

# With so little training, colour is forgotten unless it is as large as the other features.
load = dict(type="LoadStoredScan", color_scale=32)
train_pipeline = [
    load,
    dict(type="SampleScanPoints", num_points=4096),
    dict(type="RandomScanFlip", prob=0.5),
    dict(type="RandomScanRotation", max_degrees=5),
    dict(type="PackScanInputs"),
]
test_pipeline = [
    load,
    dict(type="SampleScanPoints", num_points=4096, seed=0),
    dict(type="PackScanInputs"),
]
train_dataloader = dict(batch_size=4, num_workers=0, dataset=dict(pipeline=train_pipeline))
test_dataloader = dict(num_workers=0, dataset=dict(pipeline=test_pipeline))

# No validation: the last weights go on, and the held-out rooms influence nothing.
val_dataloader = val_evaluator = val_cfg = None
default_hooks = dict(logger=dict(interval=100), checkpoint=dict(save_best=None))

optim_wrapper = dict(optimizer=dict(lr=3e-3, weight_decay=0.01, foreach=True))
param_scheduler = [
    dict(type="LinearLR", start_factor=0.05, end=50, by_epoch=False),
    dict(type="CosineAnnealingLR", eta_min=1e-5, convert_to_iter_based=True),
]
train_cfg = dict(max_epochs=3)
auto_scale_lr = dict(base_batch_size=4)
