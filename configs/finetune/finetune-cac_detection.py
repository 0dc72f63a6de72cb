# Teaches the starter's detector the labels of your own boxes or corrected rooms. It needs no
# sentences, keeps the starter's classes and template captions, and adds your other labels.
_base_ = ["../starter/starter-cac_detection.py"]

load_from = "starter-cac"
classes = (
    __import__("importlib")
    .import_module("mmlang3d.datasets.fine_tuning")
    .with_own_classes(_base_.classes, _base_.data_root + "/store")
)
model = dict(detector=dict(type="ExemplarDetector", box_head=dict(num_classes=len(classes))))

load = dict(_base_.load, classes=classes)
own = dict(store="store", split_file=None, metainfo=dict(classes=classes))
train_pipeline = [
    load,
    dict(type="RandomScanPose"),
    dict(type="PackSuperpoints"),
    dict(type="AugmentSuperpoints", gray=0.0),
]
train_dataloader = dict(dataset=dict(own, pipeline=train_pipeline))
test_pipeline = [load, dict(type="PackSuperpoints")]
tta_pipeline = [dict(type="RotatedViews", transforms=test_pipeline)]
test_dataloader = dict(dataset=dict(own, store="val_store", pipeline=test_pipeline))

# The fit is in closed form. The inherited optimiser takes no step, but mmengine asks for one.
train_cfg = dict(_delete_=True, type="ExemplarLoop", views=8)
param_scheduler = None
default_hooks = dict(checkpoint=dict(save_param_scheduler=False))
