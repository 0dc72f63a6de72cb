# The starter grounder: ViewSRD among the starter detector's labelled boxes in generated rooms.
_base_ = ["../viewsrd/small/viewsrd-small_layouts.py"]

channels = 96
layer = dict(num_heads=4, feedforward_channels=192)
model = dict(
    channels=channels,
    num_classes=39,
    # People use far more words than our templates, so it learns to read past common ones.
    text_encoder=dict(noise_rate=0.04, noise_tokens=(1996, 9000)),
    object_encoder=dict(channels=channels, num_classes=39, with_scores=True),
    text_module=layer,
    scene_module=layer,
    fusion=dict(layer, pairwise_bias=dict(type="PairwiseBias")),
    # In real rooms, it too readily takes a like object for one that is absent.
    match_head=dict(type="MatchHead", loss_weight=0.5, min_presence=0.95, min_fit=0.4),
)

# The detector errs more on real scans than on generated ones, and users bring labels of their own.
mistaken_for = dict(
    table=["desk", "desk", "ottoman", "nightstand", "counter", "coffee table", "end table"],
    desk=["table", "table", "cabinet", "counter"],
    cabinet=[
        "dresser",
        "nightstand",
        "shelf",
        "bookshelf",
        "refrigerator",
        "kitchen cabinets",
        "file cabinet",
    ],
    dresser=["cabinet"],
    nightstand=["cabinet", "table", "night stand"],
    shelf=["bookshelf", "cabinet"],
    bookshelf=["shelf", "cabinet"],
    chair=["sofa", "stool", "office chair", "armchair"],
    sofa=["chair", "bed", "couch", "couch"],
    refrigerator=["cabinet"],
    bed=["sofa"],
    monitor=["tv"],
    tv=["monitor", "picture"],
)
load = dict(type="LoadCandidates", with_points=False, scans_kept=10000)
train_pipeline = [
    load,
    dict(type="SelectContext", max_objects=16),
    dict(type="DisturbCandidates", mistaken_for=mistaken_for, label_rate=0.12),
    dict(type="RandomQuarterTurn"),
    dict(type="PackGroundingInputs"),
]
sentences = dict(
    type="MultiTargetGroundingDataset", split_file=None, proposals="scannet/proposals.json"
)
train_dataloader = dict(
    dataset=dict(sentences, ann_file="grounding/train.json", pipeline=train_pipeline)
)
test_dataloader = dict(dataset=dict(sentences, ann_file="grounding/val.json"))
test_evaluator = [dict(type="GroundingMetric")]

optim_wrapper = dict(optimizer=dict(lr=1.2e-3), paramwise_cfg=dict(text_encoder=dict(lr=4e-4)))
# About one pass over the sentences, counted in steps so that it is saved along the way.
train_cfg = dict(_delete_=True, type="IterBasedTrainLoop", max_iters=6300)
param_scheduler = [
    dict(type="LinearLR", start_factor=0.02, end=100, by_epoch=False),
    dict(type="CosineAnnealingLR", eta_min=1e-5, by_epoch=False),
]
default_hooks = dict(logger=dict(interval=250), checkpoint=dict(by_epoch=False, interval=900))
log_processor = dict(by_epoch=False)
