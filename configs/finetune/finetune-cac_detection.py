# Fine-tunes the starter's detector on your own boxes or corrected rooms. It needs no sentences,
# keeps all of the starter's classes and its template captions, and adds your other labels.
_base_ = ["../starter/starter-cac_detection.py"]

load_from = "starter-cac"
classes = (
    __import__("importlib")
    .import_module("mmlang3d.datasets.fine_tuning")
    .with_own_classes(_base_.classes, _base_.data_root + "/store")
)
model = dict(detector=dict(box_head=dict(num_classes=len(classes), class_min_iou=0.4)))

load = dict(_base_.load, classes=classes)
build = [dict(type="RandomScanPose"), dict(type="PackSuperpoints")]
own = dict(store="store", split_file=None, metainfo=dict(classes=classes))
train_dataloader = dict(
    batch_size=4,
    dataset=dict(
        own,
        type="RehearsalDataset",
        pipeline=[
            load,
            dict(type="ReuseSteps", transforms=build, times=8),
            dict(type="AugmentSuperpoints"),
        ],
    ),
)
test_pipeline = [load, dict(type="PackSuperpoints")]
tta_pipeline = [dict(type="RotatedViews", transforms=test_pipeline)]
test_dataloader = dict(dataset=dict(own, store="val_store", pipeline=test_pipeline))

# Only the two layers that score the classes learn: on a few rooms, training the rest too makes the
# boxes worse. Under SGD a new class, whose error is large, learns much faster than the others move.
optim_wrapper = dict(
    optimizer=dict(_delete_=True, type="SGD", lr=0.1, momentum=0.9),
    constructor="NamedGroupsConstructor",
    paramwise_cfg={
        "detector.box_head.classify.2": {},
        "detector.box_head.vote_class": {},
        "detector": dict(lr=0.0),
    },
)
train_cfg = dict(_delete_=True, type="IterBasedTrainLoop", max_iters=150)
param_scheduler = [
    dict(type="LinearLR", start_factor=0.1, end=10, by_epoch=False),
    dict(type="CosineAnnealingLR", by_epoch=False),
]
default_hooks = dict(logger=dict(interval=50), checkpoint=dict(by_epoch=False, interval=250))
log_processor = dict(by_epoch=False)
