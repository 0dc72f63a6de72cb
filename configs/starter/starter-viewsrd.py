# The starter grounder. It is mostly rules; this trains the small ViewSRD that votes beside them.
# It generates its own rooms, and so needs no data. docs/sentences.md describes it.
_base_ = ["../_base_/viewsrd_runtime.py"]

custom_imports = dict(imports=["mmlang3d.zeroshot"])

layer = dict(num_heads=4, feedforward_channels=64)
network = dict(
    type="ViewSRD",
    channels=32,
    num_classes=160,
    num_views=4,
    text_encoder=dict(type="WordVectorTextEncoder", name="sentence-transformers/all-MiniLM-L6-v2"),
    object_encoder=dict(type="LabelObjectEncoder", channels=32, num_classes=160),
    aggregation=dict(type="TextualAggregation", train_alphas=(0.3, 0.5)),
    view_tokens=dict(type="ViewTokens"),
    text_module=dict(layer, type="ViewTextModule", dropout=0.0),
    scene_module=dict(layer, type="ViewSceneModule", num_layers=1, dropout=0.0),
    fusion=dict(layer, type="RelationFusion", num_layers=2, with_walls=True),
    head=dict(
        type="AnchorTargetHead",
        max_anchors=2,
        dropout=0.0,
        loss_reference=dict(type="RowCrossEntropyLoss"),
        loss_sentence=dict(type="RowCrossEntropyLoss", loss_weight=0.05),
    ),
)
# It learns among right labels, and among a detector's the rules do better without it.
model = dict(type="RuleBasedGrounder", network=network, network_weight=0.3, detection_weight=0.0)

train_steps = [
    dict(type="SelectContext", max_objects=12, keep_named=True),
    dict(type="DisturbCandidates", box_noise=0.05),
    dict(type="RandomMirror"),
    dict(type="RandomQuarterTurn"),
    dict(type="PackGroundingInputs"),
]
train_dataloader = dict(
    batch_size=2,
    num_workers=0,
    sampler=dict(type="InfiniteSampler", shuffle=False),
    dataset=dict(
        type="GeneratedLayoutDataset", num_rooms=280, sentences_per_room=32, pipeline=train_steps
    ),
)
# Any table of sentences will do; this one is written by `mmlang3d create_data rooms`.
test_dataloader = dict(
    batch_size=32,
    num_workers=0,
    sampler=dict(type="DefaultSampler", shuffle=False),
    dataset=dict(
        type="MultiTargetGroundingDataset",
        data_root="{{$MMLANG3D_DATA:data}}",
        ann_file="grounding/val.json",
        pipeline=[dict(type="LoadCandidates", with_points=False), dict(type="PackGroundingInputs")],
        test_mode=True,
    ),
)
test_evaluator = [dict(type="GroundingMetric")]
test_cfg = dict(type="SeededTestLoop")

optim_wrapper = dict(
    type="OptimWrapper",
    optimizer=dict(type="AdamW", lr=6e-3, betas=(0.9, 0.98), weight_decay=0.02),
    constructor="NamedGroupsConstructor",
    paramwise_cfg=dict(vectors=dict(weight_decay=0.0)),
    clip_grad=dict(max_norm=1.0),
)
train_cfg = dict(type="IterBasedTrainLoop", max_iters=1500)
param_scheduler = [
    dict(type="LinearLR", start_factor=0.02, end=40, by_epoch=False),
    dict(type="CosineAnnealingLR", eta_min=1e-5, by_epoch=False),
]
default_hooks = dict(logger=dict(interval=50), checkpoint=dict(by_epoch=False, interval=250))
log_processor = dict(by_epoch=False)
