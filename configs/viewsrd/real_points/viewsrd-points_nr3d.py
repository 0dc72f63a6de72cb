# The paper's ViewSRD, narrowed for a CPU, on the scans of benchmarks/accuracy/real_points.py.
# It validates on train scans that are set aside, and is tested on the val scans.
_base_ = ["../viewsrd_nr3d.py"]

layer = dict(num_heads=4, feedforward_channels=128, dropout=0.0)
stage = dict(type="SetAbstraction")
model = dict(
    channels=64,
    num_classes=140,
    text_encoder=dict(
        name="google/bert_uncased_L-2_H-128_A-2",
        num_layers=2,
        freeze_embeddings=True,
        skip_padding=True,
        summary="mean",
    ),
    object_encoder=dict(
        stages=[
            dict(
                stage, in_channels=6, num_centers=16, radius=0.4, num_neighbors=12, widths=(32, 48)
            ),
            dict(
                stage, in_channels=48, num_centers=6, radius=0.8, num_neighbors=6, widths=(64, 96)
            ),
        ],
        global_widths=(128, 128),
    ),
    text_module=layer,
    scene_module=layer,
    fusion=layer,
    head=dict(max_anchors=2, loss_sentence=dict(loss_weight=0.2)),
    loss_object=dict(loss_weight=1.0),
)

load = dict(type="LoadCandidates", scans_kept=700)
points = dict(type="SampleObjectPoints", num_points=128, features="metric")
train_pipeline = [
    load,
    dict(type="SelectContext", max_objects=16, keep_named=True),
    dict(type="DisturbCandidates", label_rate=0.0),
    dict(points, stretch=0.08),
    dict(type="RandomMirror"),
    dict(type="RandomQuarterTurn"),
    dict(type="PackGroundingInputs"),
]
test_pipeline = [load, points, dict(type="PackGroundingInputs")]

# Only Nr3D's sentences are decoupled. The other two sets teach what its own are too few to.
nr3d = dict(
    _base_.train_dataloader.dataset,
    split_file="scannet/splits/train_and_layouts.txt",
    sentences_per_room=12,
    pipeline=train_pipeline,
)
others = dict(nr3d, type="ScanReferGroundingDataset", sentence_cache=None)
train_dataloader = dict(
    batch_size=6,
    num_workers=0,
    dataset=dict(
        _delete_=True,
        type="ConcatDataset",
        datasets=[
            nr3d,
            dict(others, ann_file="scanrefer/train_and_layouts.json"),
            dict(others, ann_file="narrated.csv"),
        ],
        ignore_keys=["rows", "decoupled_by"],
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
train_cfg = dict(max_epochs=2, val_interval=1)
default_hooks = dict(checkpoint=dict(save_best="accuracy", max_keep_ckpts=1))
auto_scale_lr = dict(base_batch_size=6)
