# ViewSRD-SP on Nr3D. The zero-shot parser decouples the sentences, so it needs no LLM.
_base_ = [
    "../_base_/models/viewsrd_sp.py",
    "../_base_/datasets/nr3d_grounding.py",
    "../_base_/viewsrd_runtime.py",
]

custom_imports = dict(imports=["mmlang3d.zeroshot"])

load = dict(type="LoadCandidates", with_points=False, scans_kept=1500)
train_pipeline = [
    load,
    dict(type="LoadObjectSuperpoints", flip=0.5, scans_kept=3000),
    dict(type="SelectContext", max_objects=20, keep_named=True),
    dict(type="RandomQuarterTurn"),
    dict(type="PackGroundingInputs"),
]
test_pipeline = [load, dict(type="LoadObjectSuperpoints"), dict(type="PackGroundingInputs")]

# A worker would build every scan's superpoints once more, and has little else to do.
parsed = dict(sentence_cache=None, decoupler=dict(type="ParserDecoupler", min_anchors=2))
train_dataloader = dict(
    batch_size=8, num_workers=0, dataset=dict(parsed, sentences_per_room=8, pipeline=train_pipeline)
)
val_dataloader = dict(batch_size=32, num_workers=0, dataset=dict(parsed, pipeline=test_pipeline))
test_dataloader = val_dataloader

optim_wrapper = dict(
    type="OptimWrapper",
    optimizer=dict(type="MuonAdamW", lr=3e-3, weight_decay=0.05),
    clip_grad=dict(max_norm=1.0),
    constructor="NamedGroupsConstructor",
    paramwise_cfg=dict(text_encoder=dict(lr=1e-3), view_tokens=dict(weight_decay=0.0)),
)
param_scheduler = [
    dict(type="LinearLR", start_factor=0.02, end=60, by_epoch=False),
    dict(type="PolyLR", eta_min=1e-5, convert_to_iter_based=True),
]
train_cfg = dict(type="EpochBasedTrainLoop", max_epochs=8, val_interval=1)
val_cfg = dict(type="ValLoop")
test_cfg = dict(type="SeededTestLoop")
auto_scale_lr = dict(enable=False, base_batch_size=8)
default_hooks = dict(logger=dict(interval=100), checkpoint=dict(save_best="accuracy"))
load_from = "viewsrd-sp"
