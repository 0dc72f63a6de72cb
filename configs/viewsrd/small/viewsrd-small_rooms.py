# For `demo --from-scratch`: ViewSRD from points, cut down to train on two cores.
_base_ = ["../viewsrd_sr3d.py"]

layer = dict(num_heads=4, feedforward_channels=256, dropout=0.0)
model = dict(
    channels=128,
    text_encoder=dict(
        name="google/bert_uncased_L-2_H-128_A-2",
        num_layers=2,
        freeze_embeddings=True,
        overrides=dict(hidden_dropout_prob=0.0, attention_probs_dropout_prob=0.0),
    ),
    object_encoder=dict(
        stages=[
            dict(
                _base_.stage,
                in_channels=3,
                num_centers=12,
                radius=0.5,
                num_neighbors=8,
                widths=(32, 48),
            )
        ],
        global_widths=(64, 128),
    ),
    text_module=layer,
    scene_module=dict(layer, num_layers=1),
    fusion=dict(layer, num_layers=3),
    head=dict(dropout=0.0),
)

points = dict(type="SampleObjectPoints", num_points=96)
train_pipeline = [
    dict(type="LoadCandidates", scans_kept=1000),
    dict(type="SelectContext", max_objects=12),
    points,
    dict(type="RandomQuarterTurn"),
    dict(type="PackGroundingInputs"),
]
test_pipeline = [dict(type="LoadCandidates"), points, dict(type="PackGroundingInputs")]
train_dataloader = dict(batch_size=32, num_workers=0, dataset=dict(pipeline=train_pipeline))
test_dataloader = dict(num_workers=0, dataset=dict(pipeline=test_pipeline))

# No validation: the held-out rooms influence nothing.
val_dataloader = val_evaluator = val_cfg = None
default_hooks = dict(logger=dict(interval=100))

optim_wrapper = dict(
    optimizer=dict(lr=1e-3, betas=(0.9, 0.98), foreach=True),
    clip_grad=dict(max_norm=1.0),
    paramwise_cfg=dict(_delete_=True, text_encoder=dict(lr=3e-4), vectors=dict(weight_decay=0.0)),
)
param_scheduler = [
    dict(type="LinearLR", start_factor=0.02, end=100, by_epoch=False),
    dict(type="CosineAnnealingLR", eta_min=1e-5, convert_to_iter_based=True),
]
train_cfg = dict(max_epochs=5)
auto_scale_lr = dict(base_batch_size=32)
