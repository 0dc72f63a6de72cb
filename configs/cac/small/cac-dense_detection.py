# Stage 1 of a small CAC in which every token proposes a box, on generated rooms.
_base_ = ["../cac_detection_scannet.py"]

# ScanRefer's classes, with names for the commonest of its "others".
classes = (
    *("cabinet", "bed", "chair", "sofa", "table", "door", "window", "bookshelf", "picture"),
    *("counter", "desk", "curtain", "refrigerator", "shower curtain", "toilet", "sink", "bathtub"),
    *("trash can", "pillow", "lamp", "monitor", "tv", "nightstand", "dresser", "shelf", "box"),
    *("bag", "plant", "whiteboard", "radiator", "stool", "ottoman", "microwave", "stove", "towel"),
    *("mirror", "washing machine", "printer", "others"),
)

# Each level keeps a share of the one below, so tokens lie about 20 and 35 cm apart in any scan.
channels = 96
model = dict(
    detector=dict(
        type="DenseQueryDetector",
        tokenizer=dict(
            _delete_=True,
            type="PoolingStage",
            abstraction=dict(
                type="SetAbstraction",
                in_channels=11,
                num_centers=0.25,
                radius=0.22,
                num_neighbors=14,
                widths=(32, 48),
            ),
            channels=channels,
            radii=(0.4, 0.4),
        ),
        encoder=dict(
            channels=channels,
            num_heads=3,
            dropout=0.0,
            feedforward_channels=channels,
            radii=(0.5, 1.5),
            attention=dict(tau=0.25),
            downsample=dict(
                _delete_=True,
                type="PoolingStage",
                abstraction=dict(
                    type="SetAbstraction",
                    in_channels=channels,
                    num_centers=1 / 3,
                    radius=0.45,
                    num_neighbors=14,
                    widths=(channels, channels),
                    presorted=True,
                ),
                channels=channels,
                radii=(0.7, 0.7, 1.2, 0.7),
                num_neighbors=24,
            ),
        ),
        query_generator=dict(
            channels=channels,
            max_shift=1.5,
            keep_seed=True,
            grouping=dict(
                in_channels=channels,
                num_centers=0.999,
                radius=0.35,
                num_neighbors=10,
                widths=(channels,),
            ),
        ),
        decoder=dict(
            channels=channels,
            num_layers=1,
            num_heads=2,
            feedforward_channels=2 * channels,
            dropout=0.0,
            num_refinements=0,
            radius=1.2,
        ),
        box_head=dict(
            _delete_=True,
            type="DenseBoxHead",
            channels=channels,
            num_classes=len(classes),
            giou_weight=2.0,
        ),
        loss_vote=dict(loss_weight=1.0),
        loss_refine=dict(loss_weight=0.0),
    )
)

load = dict(type="LoadStoredScan", features=["color"], color_scale=64, classes=classes)
train_pipeline = [
    load,
    dict(type="RandomScanPose"),
    dict(type="RandomScanColor"),
    dict(type="PoolScanCells", jitter=0.025),
    dict(type="CropOrRepeatScan", num_points=4096),
    dict(type="PackScanInputs"),
]
test_pipeline = [load, dict(type="PoolScanCells"), dict(type="PackScanInputs")]
train_dataloader = dict(
    batch_size=4,
    num_workers=0,
    dataset=dict(metainfo=dict(classes=classes), pipeline=train_pipeline),
)
test_dataloader = dict(
    batch_size=1,
    num_workers=0,
    dataset=dict(metainfo=dict(classes=classes), pipeline=test_pipeline),
)
val_dataloader = val_evaluator = val_cfg = None
default_hooks = dict(logger=dict(interval=100), checkpoint=dict(save_best=None, max_keep_ckpts=3))

optim_wrapper = dict(
    optimizer=dict(lr=3e-3, weight_decay=0.05, betas=(0.9, 0.98), foreach=True),
    clip_grad=dict(max_norm=5.0),
    constructor="NamedGroupsConstructor",
    paramwise_cfg=dict(vectors=dict(weight_decay=0.0)),
)
param_scheduler = [
    dict(type="LinearLR", start_factor=0.05, end=100, by_epoch=False),
    dict(type="CosineAnnealingLR", eta_min=3e-4, convert_to_iter_based=True),
]
train_cfg = dict(max_epochs=5)
auto_scale_lr = dict(base_batch_size=4)

inference = dict(views=4, min_score=0.2, surface_density=600)
