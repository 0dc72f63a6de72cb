# The starter grounder: ViewSRD among the starter detector's labelled boxes in generated rooms.
_base_ = ["../viewsrd/small/viewsrd-small_layouts.py"]

model = dict(
    num_classes=39,
    # On a CPU, four times as many sentences teach more than four views of each.
    num_views=1,
    # People use far more words than our templates, so it learns to read past common ones.
    text_encoder=dict(noise_rate=0.05, noise_tokens=(1996, 9000), skip_padding=True),
    object_encoder=dict(num_classes=39, with_scores=True),
    view_tokens=None,
    text_module=None,
    scene_module=None,
    fusion=dict(_delete_=True, type="RelationFusion", num_layers=4, with_walls=True),
    head=dict(loss_sentence=dict(loss_weight=0.25)),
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
    dict(type="SelectContext", max_objects=24, keep_named=True),
    dict(type="DisturbCandidates", mistaken_for=mistaken_for, label_rate=0.12),
    dict(type="RandomMirror"),
    dict(type="RandomQuarterTurn"),
    dict(type="PackGroundingInputs"),
]
sentences = dict(
    type="MultiTargetGroundingDataset", split_file=None, proposals="scannet/proposals.json"
)
train_dataloader = dict(
    batch_size=128,
    dataset=dict(sentences, ann_file="grounding/train.json", pipeline=train_pipeline),
)
test_dataloader = dict(dataset=dict(sentences, ann_file="grounding/val.json"))
test_evaluator = [dict(type="GroundingMetric")]

optim_wrapper = dict(optimizer=dict(lr=2e-3, weight_decay=0.05, foreach=None))
# Nearly three passes over the sentences, counted in steps so that it is saved along the way.
train_cfg = dict(_delete_=True, type="IterBasedTrainLoop", max_iters=14000)
param_scheduler = [
    dict(type="LinearLR", start_factor=0.02, end=200, by_epoch=False),
    dict(type="CosineAnnealingLR", eta_min=1e-5, by_epoch=False),
]
default_hooks = dict(logger=dict(interval=250), checkpoint=dict(by_epoch=False, interval=1000))
log_processor = dict(by_epoch=False)
auto_scale_lr = dict(base_batch_size=128)
