# The paper's ViewSRD, narrowed for a CPU, on the scans of benchmarks/accuracy/real_points.py.
# It validates on train scans that are set aside, and is tested on the val scans.
_base_ = ["../viewsrd_nr3d.py"]

layer = dict(num_heads=2, feedforward_channels=128, dropout=0.0)
stage = dict(_base_.stage, num_neighbors=12)
model = dict(
    channels=64,
    num_classes=140,
    text_encoder=dict(
        name="google/bert_uncased_L-2_H-128_A-2",
        num_layers=2,
        freeze_embeddings=True,
        skip_padding=True,
    ),
    object_encoder=dict(
        stages=[
            dict(stage, in_channels=3, num_centers=32, radius=0.2, widths=(32, 32, 64)),
            dict(stage, in_channels=64, num_centers=16, radius=0.4, widths=(64, 64, 128)),
        ],
        global_widths=(128, 256, 256),
    ),
    text_module=layer,
    scene_module=layer,
    fusion=layer,
    head=dict(max_anchors=2),
    loss_object=dict(loss_weight=1.0),
)

load = dict(type="LoadCandidates", scans_kept=300)
points = dict(type="SampleObjectPoints", num_points=256, features="metric")
train_pipeline = [
    load,
    dict(type="SelectContext", max_objects=20, keep_named=True),
    points,
    dict(type="RandomMirror"),
    dict(type="RandomQuarterTurn"),
    dict(type="PackGroundingInputs"),
]
test_pipeline = [load, points, dict(type="PackGroundingInputs")]
train_dataloader = dict(
    batch_size=6,
    num_workers=0,
    dataset=dict(
        split_file="scannet/splits/train.txt", sentences_per_room=12, pipeline=train_pipeline
    ),
)
val_dataloader = dict(
    batch_size=64,
    num_workers=0,
    dataset=dict(split_file="scannet/splits/held_out.txt", pipeline=test_pipeline),
)
test_dataloader = dict(
    batch_size=64,
    num_workers=0,
    dataset=dict(split_file="scannet/splits/val.txt", pipeline=test_pipeline),
)

optim_wrapper = dict(
    optimizer=dict(type="MuonAdamW", lr=4e-3, weight_decay=0.05),
    clip_grad=dict(max_norm=1.0),
    paramwise_cfg=dict(
        _delete_=True,
        text_encoder=dict(lr=1e-3),
        view_tokens=dict(weight_decay=0.0),
        vectors=dict(weight_decay=0.0),
    ),
)
param_scheduler = [
    dict(type="LinearLR", start_factor=0.02, end=100, by_epoch=False),
    dict(type="CosineAnnealingLR", eta_min=1e-5, convert_to_iter_based=True),
]
train_cfg = dict(max_epochs=6, val_interval=2)
default_hooks = dict(checkpoint=dict(save_best="accuracy", max_keep_ckpts=1))
auto_scale_lr = dict(base_batch_size=6)
