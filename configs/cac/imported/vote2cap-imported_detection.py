# Vote2Cap-DETR++'s released detector, with the normals that it was trained on.
_base_ = ["../vote2cap_detection_scannet.py"]

load = dict(type="LoadStoredScan", features=["color", "vote2cap_normal", "height"])
test_pipeline = [
    load,
    dict(type="SampleScanPoints", num_points=40000, seed=0),
    dict(type="PackScanInputs"),
]
train_dataloader = dict(dataset=dict(pipeline=[load, *_base_.train_pipeline[1:]]))
val_dataloader = dict(dataset=dict(pipeline=test_pipeline))
test_dataloader = dict(dataset=dict(pipeline=test_pipeline))
load_from = "vote2cap-detr++_detection"
