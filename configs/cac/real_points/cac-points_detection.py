# Stage 1 of the paper's CAC, narrowed for a CPU, on the scans that real_points.py imports.
# It validates on train scans that are set aside, and is tested on the val scans.
_base_ = ["../cac_detection_scannet.py"]

channels = 64
layer = dict(channels=channels, num_heads=2, dropout=0.0)
model = dict(
    detector=dict(
        tokenizer=dict(
            in_channels=4,
            num_centers=1024,
            radius=0.25,
            num_neighbors=16,
            widths=(16, 32, channels),
        ),
        encoder=dict(
            layer,
            feedforward_channels=channels,
            radii=(0.32, 0.64, 1.44),  # with half the tokens, 0.16 m would reach few neighbours
            downsample=dict(
                in_channels=channels, num_centers=512, num_neighbors=16, widths=(channels,) * 3
            ),
        ),
        query_generator=dict(
            channels=channels,
            grouping=dict(in_channels=channels, widths=(channels,) * 3),
        ),
        decoder=dict(layer, feedforward_channels=channels, refinement_dropout=0.0),
        box_head=dict(
            channels=channels,
            dropout=0.0,
            matcher=dict(extra_iou=0.2),
            loss_class=dict(loss_weight=10.0),
        ),
    )
)

load = dict(type="LoadStoredScan", features=["normal", "height"])  # these scans have no colour
train_pipeline = [
    load,
    dict(type="RandomScanPose", free_turn=0.0, stretch=0.06, margin=0.0),
    dict(type="SampleScanPoints", num_points=10000),
    dict(type="PackScanInputs"),
]
test_pipeline = [
    load,
    dict(type="SampleScanPoints", num_points=10000, seed=0),
    dict(type="PackScanInputs"),
]
train_dataloader = dict(
    batch_size=2,
    num_workers=0,
    dataset=dict(split_file="scannet/splits/train.txt", pipeline=train_pipeline),
)
val_dataloader = dict(
    num_workers=0, dataset=dict(split_file="scannet/splits/held_out.txt", pipeline=test_pipeline)
)
test_dataloader = dict(
    num_workers=0, dataset=dict(split_file="scannet/splits/val.txt", pipeline=test_pipeline)
)

optim_wrapper = dict(
    optimizer=dict(type="MuonAdamW", lr=4e-3, weight_decay=0.05),
    constructor="NamedGroupsConstructor",
    paramwise_cfg=dict(vectors=dict(weight_decay=0.0)),
)
param_scheduler = [
    dict(type="LinearLR", start_factor=0.05, end=100, by_epoch=False),
    dict(type="CosineAnnealingLR", eta_min=1e-5, convert_to_iter_based=True),
]
train_cfg = dict(max_epochs=100, val_interval=10)
default_hooks = dict(
    logger=dict(interval=100), checkpoint=dict(save_best="mAP@0.25", max_keep_ckpts=1)
)
auto_scale_lr = dict(base_batch_size=2)
