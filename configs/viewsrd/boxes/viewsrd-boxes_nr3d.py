# One grounder for labelled boxes, whether their labels are ground truth or predicted. It learns
# from Nr3D, Sr3D and ScanRefer together. This config tests it on Nr3D with ground-truth labels.
_base_ = ["../small/viewsrd-small_layouts.py"]

model = dict(
    num_views=1,
    text_encoder=dict(
        name="sentence-transformers/all-MiniLM-L6-v2",
        num_layers=3,
        skip_padding=True,
        summary="mean",
        # Under --amp, a CPU's fused attention is slow on short sentences.
        overrides=dict(attn_implementation="eager"),
    ),
    object_encoder=dict(with_scores=True),
    view_tokens=None,
    text_module=None,
    scene_module=None,
    fusion=dict(_delete_=True, type="RelationFusion", num_layers=4),
    # On held-out scans, the paper's weight on naming the classes cost three points.
    head=dict(max_anchors=2, loss_sentence=dict(loss_weight=0.02)),
)

predicted = dict(
    type="LoadPredictedLabels", file=f"{_base_.data_root}/scannet/predicted_labels.json"
)
detected = [dict(predicted, rate=0.4), dict(type="ImitateDetector")]


def sentences(kind, file, shares):
    """``shares`` are those of ground-truth labels, predicted labels and an imitated detector."""
    return dict(
        type=kind,
        data_root=_base_.data_root,
        ann_file=file,
        split_file="scannet/splits/scannetv2_train.txt",
        pipeline=[
            _base_.load,
            dict(type="RandomChoice", transforms=[[], [predicted], detected], prob=shares),
            dict(type="SelectContext", max_objects=24, keep_named=True),
            dict(type="RandomMirror"),
            dict(type="RandomQuarterTurn"),
            dict(type="PackGroundingInputs"),
        ],
    )


nr3d = sentences("Nr3DGroundingDataset", "referit3d/nr3d.csv", [0.7, 0.3, 0.0])
sr3d = sentences("Sr3DGroundingDataset", "referit3d/sr3d.csv", [0.8, 0.2, 0.0])
scanrefer = sentences(
    "ScanReferGroundingDataset", "scanrefer/ScanRefer_filtered_train.json", [0.4, 0.1, 0.5]
)
train_dataloader = dict(
    batch_size=64,
    dataset=dict(
        _delete_=True,
        type="ConcatDataset",
        datasets=[nr3d, nr3d, sr3d, scanrefer],
        ignore_keys=["rows"],
    ),
)
test_dataloader = dict(
    batch_size=32,
    dataset=dict(
        type="Nr3DGroundingDataset",
        ann_file="referit3d/nr3d.csv",
        pipeline=[_base_.load, dict(type="PackGroundingInputs")],
    ),
)

optim_wrapper = dict(
    optimizer=dict(lr=1e-3, weight_decay=0.05, foreach=None),
    paramwise_cfg=dict(text_encoder=dict(lr=2e-4)),
)
train_cfg = dict(_delete_=True, type="IterBasedTrainLoop", max_iters=8000)
param_scheduler = [
    dict(type="LinearLR", start_factor=0.02, end=100, by_epoch=False),
    dict(type="CosineAnnealingLR", eta_min=1e-5, by_epoch=False),
]
default_hooks = dict(logger=dict(interval=100), checkpoint=dict(by_epoch=False, interval=500))
log_processor = dict(by_epoch=False)
auto_scale_lr = dict(base_batch_size=64)
del sentences
